#include "driver/random_program.h"

#include <algorithm>
#include <bitset>
#include <map>

#include "support/error.h"

namespace omc::test {
namespace {

using namespace program;

class Checker {
 public:
  Checker(const Program& program, const Plan& plan)
      : program_(program), plan_(plan), entry_of_(program.launches.size()) {}

  std::vector<std::string> run(uint32_t queue_limit) && {
    order_tasks(queue_limit);
    check_launches();
    check_memory();
    return std::move(faults_);
  }

 private:
  using Set = std::bitset<4096>;

  void expect(bool holds, const char* what, size_t where) {
    if (!holds) faults_.push_back(fmt::format("{} ({})", what, where));
  }
  bool before(LaunchId a, LaunchId b) const { return a != b && done_[entry_of_[b]][entry_of_[a]]; }

  void order_tasks(uint32_t queue_limit) {
    const std::vector<Entry>& entries = plan_.tasks.entries;
    IdVector<om::StreamId, Set> stream(plan_.tasks.streams.size());
    IdVector<om::StreamId, uint32_t> used(stream.size());
    std::map<om::EventId, size_t> pending;
    std::map<om::EventId, size_t> last_wait;
    for (size_t at = 0; at < entries.size(); ++at) {
      const Entry& entry = entries[at];
      Set& now = stream[entry.stream];
      used[entry.stream] += entry.kind == EntryKind::Launch ? program_.launches[entry.launch].queue_entries
                            : entry.kind == EntryKind::Wait ? 2
                                                            : 1;
      expect(used[entry.stream] <= queue_limit, "a queue overflows", at);
      if (entry.event) {
        expect(entry.event.index() < plan_.tasks.event_num, "an event id is out of range", at);
        expect(!last_wait.contains(entry.event) || now[last_wait[entry.event]], "an id is reused too early", at);
      }
      if (entry.kind == EntryKind::Launch) entry_of_[entry.launch] = at;
      if (entry.kind == EntryKind::Record) expect(pending.emplace(entry.event, at).second, "recorded twice", at);
      if (entry.kind == EntryKind::Wait) {
        const size_t record = pending.at(entry.event);
        const LaunchId source = entries[record].launch;
        expect(entry.reason == om::Reason::Split || !now[entry_of_[source]], "a pair is implied", at);
        now |= done_[record];
        pending.erase(entry.event);
        last_wait[entry.event] = at;
      }
      done_.push_back(now.set(at));
    }
    expect(entries.back().kind == EntryKind::End && done_.back().count() == entries.size(), "a task misses the end", 0);
  }

  om::StreamId first_stream(LaunchId launch) const {
    om::StreamId stream = plan_.tasks.entries[entry_of_[launch]].stream;
    while (plan_.tasks.streams[stream].continues) stream = plan_.tasks.streams[stream].continues;
    return stream;
  }

  void check_launches() {
    for (const LaunchId id : program_.launches.ids()) {
      const Launch& launch = program_.launches[id];
      for (const Dependency& need : launch.dependencies)
        expect(before(need.on, id), "a dependency is lost", id.index());
      expect(launch.pin ? first_stream(id) == plan_.tasks.stream_of_pin[launch.pin]
                        : plan_.tasks.streams[first_stream(id)].role == om::StreamRole::Parallel,
             "on the wrong stream", id.index());
      expect(!launch.same_stream_as || first_stream(id) == first_stream(launch.same_stream_as), "left its group",
             id.index());
      expect(!launch.listed_after || entry_of_[launch.listed_after] < entry_of_[id], "listed too early", id.index());
    }
  }

  bool may_follow(BufferId early, BufferId late) const {
    if (program_.buffers[early].kind != BufferKind::Temporary || program_.buffers[late].kind > BufferKind::Retained)
      return false;
    for (const Use& a : program_.buffers[early].uses) {
      for (const Use& b : program_.buffers[late].uses) {
        const bool in_place = plan_.memory.offsets[early] == plan_.memory.offsets[late] &&
                              std::any_of(program_.in_place.begin(), program_.in_place.end(), [&](const InPlace& pair) {
                                return pair.launch == a.launch && pair.input == early && pair.output == late;
                              });
        if (!(a.launch == b.launch ? a.last_step < b.first_step || in_place : before(a.launch, b.launch))) return false;
      }
    }
    return true;
  }

  void check_memory() {
    const MemoryPlan& memory = plan_.memory;
    for (const BufferId a : program_.buffers.ids()) {
      const uint64_t end = memory.offsets[a] + program_.buffers[a].size;
      const bool in_tail = memory.offsets[a] >= memory.size - memory.zero_copy_size;
      expect(end <= memory.size && memory.offsets[a] % 512 == 0, "a buffer is out of place", a.index());
      expect(in_tail == (program_.buffers[a].kind >= BufferKind::Input), "in the wrong region", a.index());
      for (const BufferId b : IdRange<BufferId>(a.index())) {
        if (memory.offsets[b] >= end || memory.offsets[a] >= memory.offsets[b] + program_.buffers[b].size) continue;
        expect(may_follow(a, b) || may_follow(b, a), "a memory race", a.index());
      }
    }
  }

  const Program& program_;
  const Plan& plan_;
  IdVector<LaunchId, size_t> entry_of_;
  std::vector<Set> done_;  // per entry, those that have ended with it
  std::vector<std::string> faults_;
};

}  // namespace

Program random_program(Random& random, uint32_t launches, bool with_pins) {
  const timing::Machine machine(soc_named(kDefaultSoc));
  Program program;
  for (uint32_t pins = with_pins ? random.below(4) : 0; pins > 0; --pins) {
    program.pins.add({random.percent(50) ? om::StreamRole::Labelled : om::StreamRole::Attached, std::to_string(pins)});
  }
  std::vector<BufferId> tensors{program.buffers.add({1000, BufferKind::Input})};
  const uint32_t reach = random.between(2, 30);
  for (const LaunchId id : IdRange<LaunchId>(launches)) {
    Launch launch{.cost = timing::from_us(random.between(0, 300) / 10.0),
                  .cores = machine.demand(static_cast<Core>(random.below(5)), random.between(1, 30)),
                  .queue_entries = random.percent(20) ? 5U : 1U,
                  .steps = random.percent(10) ? 3U : 1U};
    const auto use = [&] {
      const uint32_t first = random.below(launch.steps);
      return Use{id, first, random.between(first, launch.steps - 1)};
    };
    if (id.index() > 0 && !program.pins.empty() && random.percent(25))
      launch.pin = PinId(random.below(program.pins.size()));
    if (id.index() > 0 && random.percent(20)) {
      launch.listed_after = LaunchId(id.index() - 1);
      if (!launch.pin && !program.launches.back().pin) launch.same_stream_as = launch.listed_after;
    }
    const BufferKind kind = random.percent(90) ? BufferKind::Temporary
                                               : static_cast<BufferKind>(random.percent(50) ? 4 : random.between(1, 2));
    const BufferId output = program.buffers.add({uint64_t{32} * random.between(1, 400), kind, {use()}});
    for (uint32_t inputs = random.below(4); inputs > 0; --inputs) {
      const BufferId input = tensors[tensors.size() - 1 - random.below(std::min<size_t>(reach, tensors.size()))];
      Buffer& buffer = program.buffers[input];
      if (buffer.kind != BufferKind::Input) launch.dependencies.push_back({buffer.uses.front().launch});
      buffer.uses.push_back(use());
      if (kind == BufferKind::Temporary && buffer.kind == kind && launch.steps == 1 &&
          program.buffers[output].size <= buffer.size && random.percent(50)) {
        program.in_place.push_back({id, input, output});
      }
    }
    while (random.percent(30)) program.buffers.add({random.between(1, 5000), BufferKind::Temporary, {use()}});
    tensors.push_back(output);
    program.launches.add(std::move(launch));
  }
  return program;
}

std::vector<std::string> plan_faults(const Program& program, const Plan& plan, uint32_t queue_limit) {
  return Checker(program, plan).run(queue_limit);
}

}  // namespace omc::test
