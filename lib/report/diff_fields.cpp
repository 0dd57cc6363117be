// Differences in what a task runs and is given, and in a model's inputs and outputs.
#include <algorithm>

#include "report/diff_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

constexpr size_t kDigestDigits = 12;
constexpr size_t kChangesPerTask = 6;

bool same(const std::string& a, const std::string& b) { return a == b || comparable(a) == comparable(b); }

class Changes {
 public:
  void add(std::string_view what, std::string_view was, std::string_view is) {
    list.push_back(fmt::format("{}{} {} -> {}", prefix, what, was, is));
  }
  void text(std::string_view what, const std::string& was, const std::string& is) {
    if (!same(was, is)) add(what, was.empty() ? "none" : quote(was), is.empty() ? "none" : quote(is));
  }
  void number(std::string_view what, uint64_t was, uint64_t is) {
    if (was != is) add(what, std::to_string(was), std::to_string(is));
  }
  void digest(std::string_view what, const std::string& was, const std::string& is) {
    const auto brief = [](const std::string& hex) {
      return hex.empty() ? "none" : printable(hex.substr(0, kDigestDigits));
    };
    if (was != is) add(what, brief(was), brief(is));
  }

  std::string prefix;
  std::vector<std::string> list;
};

void compare_kernels(const ListedKernel& before, const ListedKernel& after, Changes& changes) {
  changes.text("kernel", before.name, after.name);
  // A symbol is listed only where it is not the kernel's name.
  if (!same(before.symbol, after.symbol)) {
    changes.text("symbol", before.symbol.empty() ? before.name : before.symbol,
                 after.symbol.empty() ? after.name : after.symbol);
  }
  // Only omc's files state the core.
  if (!before.core.empty() && !after.core.empty()) changes.text("core", before.core, after.core);
  changes.number("block_dim", before.block_dim, after.block_dim);
  changes.digest("binary", before.binary, after.binary);
  changes.digest("tiling", before.tiling, after.tiling);
  changes.number("tiling_key", before.tiling_key, after.tiling_key);
  changes.text("launch_settings", before.launch_settings, after.launch_settings);
}

void compare_members(const std::vector<ListedMember>& before, const std::vector<ListedMember>& after,
                     Changes& changes) {
  changes.number("members", before.size(), after.size());
  for (size_t at = 0; at < std::min(before.size(), after.size()); ++at) {
    if (!same(before[at].name, after[at].name)) {
      return changes.text(fmt::format("member {}", at), before[at].name, after[at].name);
    }
    changes.prefix = fmt::format("member {} ", quote(after[at].name));
    compare_kernels(before[at].kernel, after[at].kernel, changes);
    changes.number("early_start_mask", before[at].early_start_mask, after[at].early_start_mask);
    changes.digest("attrs", before[at].attrs, after[at].attrs);
    changes.prefix.clear();
  }
}

std::string to_string(const ListedArg& arg, DiffOptions options) {
  return printable(arg.kind) + (arg.tensor.empty() ? "" : " " + quote(arg.tensor)) +
         (arg.value ? fmt::format(" {}", *arg.value) : "") +
         (arg.offset && options.addresses ? fmt::format(" at {}", *arg.offset) : "");
}

// The ids of memory events are numbering, like those of other events.
bool same(const ListedArg& a, const ListedArg& b, DiffOptions options) {
  return a.kind == b.kind && same(a.member, b.member) && same(a.tensor, b.tensor) &&
         (a.value == b.value || a.kind == "event") && (a.offset == b.offset || !options.addresses);
}

// Whether they are the same argument; if so, adds what differs in the tensor. `place` names it when it is needed.
template <typename Place>
bool compare_arg(const Place& place, const ListedArg& before, const ListedArg& after, DiffOptions options,
                 Changes& changes) {
  const bool kept = same(before, after, options);
  if (!kept) changes.add(place(), to_string(before, options), to_string(after, options));
  if (!same(before, after, {})) return false;
  Changes details;
  details.text("type", before.type, after.type);
  details.number("size", before.size.value_or(0), after.size.value_or(0));
  details.text("view_of", before.view_of, after.view_of);
  details.text("alias_of", before.alias_of, after.alias_of);
  details.number("view_offset", before.view_offset, after.view_offset);
  details.digest("parts", before.parts, after.parts);
  for (const std::string& detail : details.list) {
    changes.list.push_back(fmt::format("{} {} {}", place(), to_string(after, {}), detail));
  }
  return kept;
}

// The format without the op ids of members and the ids of memory events, which shift whenever a node is added.
std::string without_ids(std::string_view format) {
  std::string kept;
  for (const char c : format) {
    const bool is_id = c >= '0' && c <= '9' && (kept.ends_with("{skn") || kept.ends_with("event_addr"));
    if (!is_id) kept += c;
  }
  return kept;
}

void compare_args(const ListedTask& before, const ListedTask& after, DiffOptions options, Changes& changes) {
  const size_t earlier_changes = changes.list.size();
  changes.number("args", before.args.size(), after.args.size());
  for (size_t at = 0; at < std::min(before.args.size(), after.args.size()); ++at) {
    const ListedArg& arg = after.args[at];
    const auto place = [&] {
      return fmt::format("arg {}{}", at, arg.member.empty() ? "" : " of " + quote(arg.member));
    };
    if (compare_arg(place, before.args[at], arg, options, changes)) continue;
    if (before.args.size() != after.args.size()) break;  // the rest have only shifted
  }
  const bool same_so_far = changes.list.size() == earlier_changes;
  if (same_so_far && before.args_format != after.args_format &&
      without_ids(before.args_format) != without_ids(after.args_format)) {
    changes.text("args_format", before.args_format, after.args_format);
  }
  changes.digest("extra_args", before.extra_args, after.extra_args);
}

void compare_other_ports(const ListedTask& before, const ListedTask& after, DiffOptions options, Changes& changes) {
  changes.number("ports outside the args", before.other_ports.size(), after.other_ports.size());
  if (before.other_ports.size() != after.other_ports.size()) return;
  for (size_t at = 0; at < after.other_ports.size(); ++at) {
    compare_arg([] { return "port"; }, before.other_ports[at], after.other_ports[at], options, changes);
  }
}

void compare_tensors(std::string_view what, const std::vector<ListedTensor>& before,
                     const std::vector<ListedTensor>& after, DiffOptions options, Changes& changes) {
  const auto shown = [&](const std::vector<ListedTensor>& tensors, size_t at) -> std::string {
    if (at >= tensors.size()) return "none";
    return quote(tensors[at].name) + " " + printable(tensors[at].type) +
           (options.addresses ? fmt::format(" at {}", tensors[at].offset) : "");
  };
  for (size_t at = 0; at < std::max(before.size(), after.size()); ++at) {
    const bool equal = at < std::min(before.size(), after.size()) && same(before[at].name, after[at].name) &&
                       before[at].type == after[at].type &&
                       (before[at].offset == after[at].offset || !options.addresses);
    if (!equal) {
      changes.add(fmt::format("{} {}", what, at), shown(before, at), shown(after, at));
    } else if (before[at].bytes && after[at].bytes && before[at].bytes != after[at].bytes) {
      changes.add(fmt::format("{} {}", what, at), count_of(*before[at].bytes, "byte"),
                  count_of(*after[at].bytes, "byte"));
    }
    if (at >= std::min(before.size(), after.size())) continue;
    changes.prefix = fmt::format("{} {} {} ", what, at, quote(after[at].name));
    changes.text("view_of", before[at].view_of, after[at].view_of);
    changes.number("view_offset", before[at].view_offset, after[at].view_offset);
    changes.prefix.clear();
  }
}

}  // namespace

std::vector<std::string> compare_tasks(const ListedTask& before, const ListedTask& after, DiffOptions options) {
  Changes changes;
  if (before.type != after.type) changes.add("type", om::name_of(before.type), om::name_of(after.type));
  changes.text("op_type", before.op_type, after.op_type);
  changes.text("launch", before.launch, after.launch);
  changes.digest("attrs", before.attrs, after.attrs);
  const ListedKernel none;
  compare_kernels(before.kernel ? *before.kernel : none, after.kernel ? *after.kernel : none, changes);
  compare_members(before.members, after.members, changes);
  compare_args(before, after, options, changes);
  compare_other_ports(before, after, options, changes);
  changes.digest("fingerprint", before.fingerprint, after.fingerprint);
  changes.text("action", before.action, after.action);
  if (before.range && after.range) compare_arg([] { return "range"; }, *before.range, *after.range, options, changes);
  changes.digest("payload", before.payload, after.payload);
  return shortened(std::move(changes.list), kChangesPerTask);
}

void compare_interfaces(const Listing& before, const Listing& after, DiffOptions options,
                        std::vector<Difference>& out) {
  Changes changes;
  changes.text("soc_version", before.soc_version, after.soc_version);
  compare_tensors("input", before.inputs, after.inputs, options, changes);
  compare_tensors("output", before.outputs, after.outputs, options, changes);
  for (std::string& text : changes.list) out.push_back({Change::Interface, std::move(text)});
  Changes sections;
  sections.digest("task_info", before.task_info, after.task_info);
  for (std::string& text : sections.list) out.push_back({Change::Changed, std::move(text)});
}

}  // namespace omc::report
