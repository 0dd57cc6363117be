#include "description/meta_refusals.h"

#include "description/fields.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;

class Refusals {
 public:
  explicit Refusals(Value root) : root_(root) {}

  std::vector<std::string> list() && {
    check_binary();
    check_arguments();
    check_debugging();
    if (const auto core = find_given(root_, "coreType"); core && is_two_tasks(core->as_string())) {
      add(*core,
          "the kernel needs a second task on the extra vector cores, which omc does not write; build it without "
          "them");
    }
    const std::optional<Value> run = find_given(root_, "runInfo");
    if (const auto blocks = run ? find_given(*run, "aicpu_block_dim") : std::nullopt; is_on(blocks)) {
      add(*blocks, "'runInfo' asks for a second task on the AI CPU, which omc does not write");
    }
    return std::move(messages_);
  }

 private:
  static bool is_two_tasks(std::string_view core) { return core == "MIX_AICORE" || core == "MIX_VECTOR_CORE"; }

  void add(Value value, std::string_view why) {
    messages_.push_back(fmt::format("{}: {}: {}", value.place(), quote(value.key()), why));
  }

  void check_binary() {
    if (const auto suffix = find_given(root_, "binFileSuffix"); suffix && suffix->as_string() == ".so") {
      add(*suffix, "a .so is a library for the host, and no kernel for the device");
    }
    if (const auto list = find_given(root_, "jsonList")) {
      add(*list, "the file lists the metadata of several binaries; name the one that the node needs");
    }
    const std::optional<Value> entries = find_given(root_, "kernelList");
    if (!entries) return;
    for (const Value entry : entries->elements()) {
      if (const auto key = find_given(entry, "configKey")) {
        return add(*key, "the binary holds several ELF files behind a table; build the one that the node needs");
      }
    }
  }

  void check_arguments() {
    if (const auto mode = find_given(root_, "dynamicParamMode"); mode && mode->as_string() == "folded_with_desc") {
      add(*mode, "the kernel expects one pointer to a descriptor for a dynamic port, and omc passes each tensor");
    }
    if (const auto mode = find_given(root_, "wspMode"); is_on(mode)) {
      add(*mode, "the kernel expects one pointer to a table of its workspaces, and omc passes each workspace");
    }
    if (const auto list = find_given(root_, "compress_parameters"); list && list->elements().size() > 0) {
      add(*list, "the kernel expects compressed weights, and omc does not compress them");
    }
    const std::optional<Value> workspace = find_given(root_, "workspace");
    const std::optional<Value> types = workspace ? find_given(*workspace, "type") : std::nullopt;
    if (!types) return;
    for (const Value type : types->elements()) {
      if (type.as_int() != 0)
        return add(*types, "'workspace' asks for L1 or L2 memory, and omc plans only device memory");
    }
  }

  void check_debugging() {
    const std::optional<Value> options = find_given(root_, "debugOptions");
    const std::optional<Value> size = find_given(root_, "debugBufSize");
    const bool has_options = options && !options->as_string().empty();
    if (has_options || is_on(size)) {
      add(has_options ? *options : *size,
          "the kernel writes to a print buffer, which omc does not set up; build it without printf, assert and dumps");
    }
    const std::optional<Value> support = find_given(root_, "supportInfo");
    const std::optional<Value> config = support ? find_given(*support, "op_debug_config") : std::nullopt;
    if (!config) return;
    for (const std::string_view option : split(config->as_string(), ',')) {
      if (trim(option) == "oom")
        add(*config, "with 'oom' the kernel expects its tensors' sizes; build it without that");
    }
  }

  Value root_;
  std::vector<std::string> messages_;
};

}  // namespace

bool is_on(const std::optional<Value>& value) {
  return value && (value->is_number() ? value->as_int() > 0 : value->as_bool());
}

std::vector<std::string> refused_keys(Value root) { return Refusals(root).list(); }

}  // namespace omc::description
