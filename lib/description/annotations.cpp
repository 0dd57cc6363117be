#include "description/annotations.h"

#include <re2/re2.h>

#include <algorithm>

#include "description/fields.h"
#include "superkernel/options.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;

// A backslash that was not doubled may still be read: JSON makes a backspace of "\b", and Python the byte 1 of "\1". In
// a name, that would silently put all layers into one scope.
std::string_view without_lost_backslash(Value value) {
  const std::string_view text = value.as_string();
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; })) {
    value.fail(fmt::format(R"({} has a control character; in JSON write a backslash as \\, and in Python use r"...")",
                           quote(text)));
  }
  return text;
}

std::shared_ptr<const RE2> compiled(std::string_view text) {
  if (text.size() > limits::kNameBytes) fail("'match' is longer than the limit of {} bytes", limits::kNameBytes);
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(limits::kPatternMemory);
  auto pattern = std::make_shared<const RE2>(std::string(text), options);
  if (pattern->error_code() == RE2::ErrorPatternTooLarge) {
    fail("'match' needs more than the limit of {} once it is compiled; use fewer counted repeats",
         byte_size(limits::kPatternMemory));
  }
  if (!pattern->ok()) {
    const bool is_wildcard = text.starts_with('*');
    const bool looks_around = pattern->error_code() == RE2::ErrorBadPerlOp;
    fail("'match' is no regular expression of RE2: {}{}", printable(pattern->error()),
         is_wildcard    ? "; write .* for any text"
         : looks_around ? "; to leave some nodes out, undo the setting for them in a later rule"
                        : "");
  }
  return pattern;
}

std::vector<std::string> read_ops(Value value) {
  if (value.kind() != json::Kind::Array) return {std::string(read_name(value))};
  if (value.elements().size() == 0) value.fail_expecting("at least one op type");
  return read_list(value, [](Value item) { return std::string(read_name(item)); });
}

bool removes(Value value) { return value.kind() == json::Kind::Null || without_lost_backslash(value).empty(); }

// Other tools write a captured group as $1. Taken as plain text, that would give every node the same name.
void check_references(Value name, const RE2& pattern, Diagnostics& diagnostics) {
  const std::string text(name.as_string());
  const int groups = pattern.NumberOfCapturingGroups();
  if (const int highest = RE2::MaxSubmatch(text); highest > groups) {
    name.fail(fmt::format("it refers to group {}, but 'match' captures {}", highest, count_of(groups, "group")));
  }
  if (std::string ignored; !pattern.CheckRewriteString(text, &ignored)) {
    name.fail("a backslash must stand before the number of a captured group, or before another backslash");
  }
  static const RE2 dollar_reference(R"(\$\{?\d)");
  if (groups > 0 && RE2::PartialMatch(text, dollar_reference)) {
    diagnostics.warn(R"({}: '$' is plain text in {}; a captured group is written as in "layer\\1")", name.place(),
                     quote(text));
  }
}

class AnnotationsReader {
 public:
  AnnotationsReader(std::string_view file, Diagnostics& diagnostics)
      : problems_(file, diagnostics), reader_({}, problems_) {}

  Annotations read(Value root) && {
    reader_.read(root, {},
                 {{"omc_annotations"},
                  {"rules", [&](Value list) { read_rules(list); }},
                  {"super_kernels", [&](Value object) { read_scopes(object); }}});
    problems_.diagnostics().throw_errors();
    return std::move(annotations_);
  }

 private:
  void read_rules(Value list) {
    if (const size_t count = list.elements().size(); count > limits::kRules) {
      list.fail(fmt::format("{} rules are beyond the limit of {}; give the costs of single nodes with --profile", count,
                            limits::kRules));
    }
    for (const Value object : list.elements()) {
      const Subject subject{"rule", "", annotations_.rules.size()};
      read_rule(subject, annotations_.rules.emplace_back(Rule{object}));
    }
  }

  void read_rule(const Subject& subject, Rule& rule) {
    Settings& settings = rule.settings;
    std::vector<Value> names;
    const auto name = [&](Value value) {
      if (removes(value)) return std::string();
      names.push_back(value);
      return std::string(read_name(value));
    };
    graph::KernelCall call;
    const auto call_field = [&](Value value) { read_call_field(reader_, value, call); };
    const bool sound =
        reader_.read(rule.object, subject,
                     {{"match", [&](Value value) { rule.pattern = compiled(without_lost_backslash(value)); }},
                      {"op", [&](Value value) { rule.ops = read_ops(value); }},
                      {"stream", [&](Value value) { settings.stream = name(value); }},
                      {"super_kernel", [&](Value value) { settings.super_kernel = name(value); }},
                      {"collective", [&](Value value) { settings.collective = name(value); }},
                      {"fusable", [&](Value value) { settings.fusable = value.as_bool(); }},
                      {"alias", [&](Value value) { settings.alias = read_pairs(value); }},
                      {"in_place", [&](Value value) { settings.in_place = read_pairs(value); }},
                      {"core", call_field},
                      {"block_dim", call_field},
                      {"cost_us", call_field}});
    if (!sound) return;
    settings.core = call.core;
    settings.block_dim = call.block_dim;
    settings.cost_us = call.cost_us;
    if (!rule.pattern) rule.pattern = compiled("");
    for (const Value value : names) {
      reader_.attempt(value, subject, [&] { check_references(value, *rule.pattern, problems_.diagnostics()); });
    }
    reader_.attempt(rule.object, subject, [&] { check_settings(settings); });
  }

  static void check_settings(const Settings& settings) {
    if (settings == Settings()) {
      fail(
          "it sets nothing; give it 'stream', 'super_kernel', 'fusable', 'alias', 'in_place', 'collective', 'core', "
          "'block_dim' or 'cost_us'");
    }
    const size_t pairs =
        (settings.alias ? settings.alias->size() : 0) + (settings.in_place ? settings.in_place->size() : 0);
    if (pairs > limits::kPortPairs) fail("{} pairs are beyond the limit of {}", pairs, limits::kPortPairs);
  }

  void read_scopes(Value object) {
    for (const Value member : object.members()) {
      if (is_remark(member)) continue;
      const Subject subject{"SuperKernel scope", member.key()};
      ScopeEntry entry{member};
      reader_.read(member, subject,
                   {{"options", [&](Value value) { entry.options = value.as_string(); }},
                    {"path", [&](Value value) { entry.aclgraph = is_aclgraph_path(value); }}});
      if (entry.options) reader_.attempt(member.at("options"), subject, [&] { check_options(entry); });
      annotations_.scopes.emplace(member.key(), std::move(entry));
    }
  }

  // Here an error still has its line. The warnings come when a scope takes the options.
  static void check_options(const ScopeEntry& entry) {
    using superkernel::BuildPath;
    Diagnostics found;
    const BuildPath path = entry.aclgraph.value_or(false) ? BuildPath::Aclgraph : BuildPath::Ge;
    superkernel::parse_options(entry.options.value_or(""), path, "'options'", found);
    found.throw_errors();
  }

  graph::Problems problems_;
  FieldReader reader_;
  Annotations annotations_;
};

}  // namespace

Annotations read_annotations(Value root, std::string_view file, Diagnostics& diagnostics) {
  require_version(root, "omc_annotations", "a file of annotations");
  return AnnotationsReader(file, diagnostics).read(root);
}

}  // namespace omc::description
