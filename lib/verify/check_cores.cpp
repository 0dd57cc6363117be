// Synchronising kernels deadlock if those that may run at the same time need more cores than a pool has, unless all of
// them are in batch mode.
//
// Tasks that may all run at the same time are an antichain of the happens-before order. By Dilworth's theorem, no
// antichain needs more than P cores exactly if P cores can be handed from task to later task so that each gets its
// share. So this is a matching: each task takes its cores from the pool, or from tasks that always end before it. If
// none has one to spare, an augmenting path moves earlier choices aside, and if there is no such path, the search has
// found the antichain. Costs O(tasks x cores) while cores are found at once. Weakness: each path costs O(tasks).
#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/costs.h"
#include "analysis/names.h"
#include "analysis/synchronising.h"
#include "om/prefetch.h"
#include "support/error.h"
#include "support/text.h"
#include "timing/machine.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

constexpr size_t kTasksNamed = 4;

// A synchronising task, and the cores that it holds of one pool.
struct Holder {
  TaskId task;
  int cores = 0;
};
using Holders = std::vector<Holder>;

class CoreMatching {
 public:
  // `holders` are in a possible order of running.
  CoreMatching(const Ordering& order, const Holders& holders, int pool)
      : order_(order), holders_(1), taken_from_(holders.size() + 1), spare_{{kPool, pool}} {
    holders_.insert(holders_.end(), holders.begin(), holders.end());
  }

  // Some holders that may run at the same time and need more than the pool, or none if there are no such.
  Holders find_crowd() && {
    for (size_t taker = kPool + 1; taker < holders_.size(); ++taker) {
      for (int core = 0; core < holders_[taker].cores; ++core) {
        if (take_spare(taker)) continue;
        if (Holders crowd = augment(taker); !crowd.empty()) return crowd;
      }
      spare_.emplace(taker, holders_[taker].cores);
    }
    return {};
  }

 private:
  // The pool stands before the holders, as if it were a task that ends before all of them.
  static constexpr size_t kPool = 0;

  bool before(size_t first, size_t second) const {
    return first == kPool || order_.before(holders_[first].task, holders_[second].task);
  }

  // The latest giver comes first, since the earlier ones can serve more tasks.
  bool take_spare(size_t taker) {
    for (auto giver = spare_.begin(); giver != spare_.end(); ++giver) {
      if (!before(giver->first, taker)) continue;
      ++taken_from_[giver->first][taker];
      if (--giver->second == 0) spare_.erase(giver);
      return true;
    }
    return false;
  }

  // Finds one more core for `start`. If there is none, returns the antichain.
  Holders augment(size_t start) {
    // How a task came to need a core: it is to leave one of `giver`'s to `needy`.
    struct Yield {
      size_t giver;
      size_t needy;
    };
    std::map<size_t, Yield> yields;
    std::vector<size_t> needy{start};
    std::vector<size_t> unasked(start);
    std::iota(unasked.rbegin(), unasked.rend(), 0);
    for (size_t next = 0; next < needy.size(); ++next) {
      const size_t asker = needy[next];
      if (take_spare(asker)) {
        for (size_t at = asker; at != start; at = yields.at(at).needy) {
          std::map<size_t, int>& takers = taken_from_[yields.at(at).giver];
          ++takers[yields.at(at).needy];
          if (--takers[at] == 0) takers.erase(at);
        }
        return {};
      }
      std::erase_if(unasked, [&](size_t giver) {
        if (!before(giver, asker)) return false;
        for (const auto& [taker, count] : taken_from_[giver]) {
          if (taker != start && yields.try_emplace(taker, Yield{giver, asker}).second) needy.push_back(taker);
        }
        return true;
      });
    }
    // A needy task that nobody asked ends before no other needy task.
    Holders crowd;
    std::sort(needy.begin(), needy.end());
    for (const size_t at : needy) {
      if (at == start || std::binary_search(unasked.rbegin(), unasked.rend(), at)) crowd.push_back(holders_[at]);
    }
    return crowd;
  }

  const Ordering& order_;
  Holders holders_;
  std::vector<std::map<size_t, int>> taken_from_;  // for each giver, who has how many of its cores
  std::map<size_t, int, std::greater<>> spare_;    // the givers that have cores left
};

// A crowd in which at least one task is not in batch mode.
Holders find_deadlock(const Analysis& analysis, const Holders& holders, int pool) {
  const Ordering& order = analysis.order;
  const auto is_batch = [&](const Holder& holder) {
    return in_batch_mode(analysis.model, analysis.model.tasks[holder.task]);
  };
  if (std::all_of(holders.begin(), holders.end(), is_batch)) return {};
  Holders crowd = CoreMatching(order, holders, pool).find_crowd();
  if (crowd.empty() || !std::all_of(crowd.begin(), crowd.end(), is_batch)) return crowd;
  // That crowd is harmless, but it may hide another. So look beside each task that is not in batch mode.
  for (const Holder& holder : holders) {
    if (is_batch(holder)) continue;
    Holders beside = holders;
    std::erase_if(beside, [&](const Holder& other) {
      return order.before(other.task, holder.task) || order.before(holder.task, other.task);
    });
    crowd = CoreMatching(order, beside, pool).find_crowd();
    if (crowd.empty()) continue;
    if (std::all_of(crowd.begin(), crowd.end(), is_batch)) crowd.push_back(holder);
    return crowd;
  }
  return {};
}

struct Pool {
  std::string_view name;
  int16_t timing::Cores::*count;
};

class CoreCheck {
 public:
  CoreCheck(const Analysis& analysis, const Soc& soc, Findings& findings)
      : analysis_(analysis), soc_(soc), machine_(soc), findings_(findings) {}

  void run() {
    for (const TaskId id : analysis_.order.run_order()) {
      om::prefetch_op(analysis_.model, id);
      if (analysis_.flow.actor_of[id]) add(analysis_.flow.actors[analysis_.flow.actor_of[id]]);
    }
    if (const std::optional<Finding> finding = find_in_pools(false)) {
      findings_.add(Check::Cores, [&] { return *finding; });
    } else if (const std::optional<Finding> doubt = has_doubts_ ? find_in_pools(true) : std::nullopt) {
      findings_.verdict.notes.push_back("the file does not say whether these kernels synchronise. If they do, " +
                                        doubt->message);
    }
  }

 private:
  struct Waiter {
    TaskId task;
    timing::Cores cores;
    bool sure = false;
  };

  void add(const Actor& actor) {
    const om::Model& model = analysis_.model;
    const om::Task& task = model.tasks[actor.task];
    const bool sure = surely_waits_for_all_blocks(model, task, actor.launch);
    if (!sure && !(task.foreign() && waits_for_all_blocks(model, task))) return;
    const Cost cost = cost_of(model, analysis_.flow, actor, soc_);
    if (cost.core == Core::AiCpu) return;
    has_doubts_ |= !sure;
    waiters_.push_back({actor.task, machine_.demand(cost.core, task.kernel->block_dim, cost.ratio), sure});
    const uint32_t most = most_resident_blocks(cost.core, cost.ratio, soc_);
    if (!sure || task.kernel->block_dim <= most) return;
    findings_.add_about(Check::Deadlock, model, analysis_.flow, actor.task,
                        fmt::format(" waits for all its {} blocks, but the {} runs only {} at a time",
                                    task.kernel->block_dim, soc_.name, most),
                        "launch it with fewer blocks");
  }

  std::optional<Finding> find_in_pools(bool with_doubts) const {
    for (const Pool pool :
         {Pool{soc_.vector_cores > 0 ? "cube" : "AI", &timing::Cores::cube}, Pool{"vector", &timing::Cores::vector}}) {
      Holders holders;
      for (const Waiter& waiter : waiters_) {
        const int cores = waiter.cores.*pool.count;
        if (cores > 0 && (waiter.sure || with_doubts)) holders.push_back({waiter.task, cores});
      }
      const Holders crowd = find_deadlock(analysis_, holders, machine_.pools.*pool.count);
      if (!crowd.empty()) return finding_of(crowd, pool);
    }
    return std::nullopt;
  }

  Finding finding_of(const Holders& crowd, Pool pool) const {
    Finding finding{.fix =
                        "give each of them schedule_mode 1, or order them with events; `omc compile` on the file "
                        "does one or the other"};
    std::vector<std::string> names;
    int cores = 0;
    for (const Holder& holder : crowd) {
      finding.tasks.push_back(holder.task);
      cores += holder.cores;
      if (names.size() < kTasksNamed) names.push_back(describe(analysis_.model, analysis_.flow, holder.task));
    }
    if (crowd.size() > names.size()) names.push_back(fmt::format("{} more", crowd.size() - names.size()));
    finding.message = fmt::format(
        "{} may run at the same time, and each waits for all its blocks. Together they need {} of the {} {} cores, so "
        "each may hold a part of them for ever",
        join(names, " and "), cores, machine_.pools.*pool.count, pool.name);
    return finding;
  }

  const Analysis& analysis_;
  const Soc& soc_;
  timing::Machine machine_;
  Findings& findings_;
  std::vector<Waiter> waiters_;
  bool has_doubts_ = false;
};

}  // namespace

void check_cores(const Analysis& analysis, Findings& findings) {
  // The cores of an unknown chip cannot be counted.
  if (const Soc* soc = find_soc(analysis.model.soc_version)) CoreCheck(analysis, *soc, findings).run();
}

}  // namespace omc::verify
