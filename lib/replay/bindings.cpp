#include "replay/bindings.h"

#include "replay/npy.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::replay {
namespace {

enum class Side : uint8_t { Input, Output };

bool fed_earlier_in_step(const Feed& feed, uint32_t callable) { return feed.from && feed.from->callable < callable; }

class Binder {
 public:
  explicit Binder(const Callables& callables) : callables_(callables) {
    for (const auto& callable : callables) {
      Binding& binding = bindings.emplace_back();
      binding.feeds.resize(callable->inputs.size());
      binding.expected.resize(callable->outputs.size());
    }
  }

  void connect(std::string_view text) {
    const auto [from, rest] = split_at_name(text, Side::Output, "[ID:]OUTPUT=[ID:]INPUT");
    const PortRef to = resolve(rest, Side::Input);
    const TensorType& given = port(from, Side::Output).type;
    const TensorType& wanted = port(to, Side::Input).type;
    if (given.dtype != wanted.dtype || given.shape != wanted.shape) {
      fail("{} is {}, but {} is {}", label(from, Side::Output), to_string(given), label(to, Side::Input),
           to_string(wanted));
    }
    if (feed(to).from) fail("{} is connected twice", label(to, Side::Input));
    feed(to).from = from;
  }

  void input(std::string_view text) {
    const auto [to, path] = split_at_name(text, Side::Input, "[ID:]NAME=FILE.npy");
    if (fed_earlier_in_step(feed(to), to.callable)) {
      fail("{} is fed by --connect in every step, so the file would not be used", label(to, Side::Input));
    }
    load(path, to, Side::Input, feed(to).data);
  }

  void expect(std::string_view text) {
    const auto [of, path] = split_at_name(text, Side::Output, "[ID:]NAME=FILE.npy");
    load(path, of, Side::Output, bindings[of.callable].expected[of.port]);
  }

  std::vector<Binding> bindings;

 private:
  const std::vector<Port>& ports(size_t callable, Side side) const {
    return side == Side::Input ? callables_[callable]->inputs : callables_[callable]->outputs;
  }
  const Port& port(PortRef ref, Side side) const { return ports(ref.callable, side)[ref.port]; }
  Feed& feed(PortRef ref) { return bindings[ref.callable].feeds[ref.port]; }
  static std::string_view noun(Side side) { return side == Side::Input ? "input" : "output"; }
  std::string label(PortRef ref, Side side) const {
    return fmt::format("{} {} of callable {}", noun(side), quote(port(ref, side).name), ref.callable);
  }

  static std::optional<uint64_t> leading_id(std::string_view text) {
    const size_t colon = text.find(':');
    return colon == std::string_view::npos ? std::nullopt : parse_unsigned(text.substr(0, colon));
  }

  // A name may itself look like "0:x"; that reading comes second.
  std::vector<PortRef> matches(std::string_view text, Side side) const {
    std::vector<PortRef> found;
    const auto search = [&](uint32_t callable, std::string_view name) {
      for (uint32_t at = 0; at < ports(callable, side).size(); ++at) {
        if (ports(callable, side)[at].name == name) found.push_back({callable, at});
      }
    };
    if (const auto id = leading_id(text); id && *id < callables_.size()) search(*id, text.substr(text.find(':') + 1));
    if (!found.empty()) return found;
    for (uint32_t callable = 0; callable < callables_.size(); ++callable) search(callable, text);
    return found;
  }

  [[noreturn]] void fail_unknown(std::string_view name, Side side) const {
    const std::optional<uint64_t> id = leading_id(name);
    if (id && *id >= callables_.size()) {
      fail("there is no callable {}; the files are numbered from 0 to {}", *id, callables_.size() - 1);
    }
    if (id) name.remove_prefix(name.find(':') + 1);
    std::vector<std::string_view> known;
    for (size_t callable = id.value_or(0); callable < (id ? *id + 1 : callables_.size()); ++callable) {
      for (const Port& each : ports(callable, side)) known.emplace_back(each.name);
    }
    fail("{} {} {} (known: {}){}", id ? fmt::format("callable {} has no", *id) : "there is no", noun(side), quote(name),
         known.empty() ? "none" : list_names({known.begin(), known.end()}), did_you_mean(name, known));
  }

  PortRef resolve(std::string_view name, Side side) {
    std::vector<PortRef> found = matches(name, side);
    if (found.empty()) fail_unknown(name, side);
    std::vector<PortRef> open = found;
    if (side == Side::Input)
      std::erase_if(open, [&](PortRef ref) { return fed_earlier_in_step(feed(ref), ref.callable); });
    if (!open.empty()) found = open;
    if (found.size() > 1) {
      fail("callables {} and {} both have an {} {}; put the number first, as in {}", found[0].callable,
           found[1].callable, noun(side), quote(name), quote(fmt::format("{}:{}", found[1].callable, name)));
    }
    return found.front();
  }

  // Names and paths may hold '=' too, so the text is cut at the first one that follows a known name.
  std::pair<PortRef, std::string_view> split_at_name(std::string_view text, Side side, std::string_view form) {
    const size_t first = text.find('=');
    if (first == std::string_view::npos || first + 1 == text.size()) fail("expected {}", form);
    size_t cut = first;
    while (cut != std::string_view::npos && matches(text.substr(0, cut), side).empty()) cut = text.find('=', cut + 1);
    if (cut == std::string_view::npos) cut = first;
    return {resolve(text.substr(0, cut), side), text.substr(cut + 1)};
  }

  void load(const Path& path, PortRef ref, Side side, std::optional<std::string>& into) {
    if (into) fail("{} is given twice", label(ref, side));
    const TensorType& type = port(ref, side).type;
    const TensorType stored = npy_type(type);
    Array array = read_npy(path);
    if (array.type != stored) {
      fail("the {} is wrong: the file holds {}, but {} is {}{}", array.type.dtype != stored.dtype ? "dtype" : "shape",
           to_string(array.type), label(ref, side), to_string(type),
           stored.dtype == type.dtype ? "" : ", whose bits a file holds as " + to_string(stored));
    }
    into = std::move(array.data);
    bindings[ref.callable].files_read.push_back(path);
  }

  const Callables& callables_;
};

}  // namespace

std::vector<Binding> bind_ports(const Callables& callables, const BindingFlags& flags) {
  Binder binder(callables);
  Diagnostics problems;
  const auto each = [&](std::string_view flag, const std::vector<std::string>& values, auto take) {
    for (const std::string& value : values) {
      problems.attempt(fmt::format("--{}={}", flag, printable(value)), [&] { (binder.*take)(value); });
    }
  };
  each("connect", flags.connects, &Binder::connect);
  each("input", flags.inputs, &Binder::input);
  each("expect", flags.expects, &Binder::expect);
  problems.throw_errors();
  return std::move(binder.bindings);
}

std::vector<std::string> unfed_inputs(const Callables& callables, const std::vector<Binding>& bindings) {
  std::vector<std::string> messages;
  for (uint32_t id = 0; id < callables.size(); ++id) {
    for (size_t at = 0; at < bindings[id].feeds.size(); ++at) {
      const Feed& feed = bindings[id].feeds[at];
      if (feed.data || fed_earlier_in_step(feed, id)) continue;
      const Port& port = callables[id]->inputs[at];
      messages.push_back(fmt::format("input {} of callable {} has no value{}; give its {} with --input={}:{}=FILE.npy",
                                     quote(port.name), id, feed.from ? " in the first step" : "", to_string(port.type),
                                     id, printable(port.name)));
    }
  }
  return messages;
}

}  // namespace omc::replay
