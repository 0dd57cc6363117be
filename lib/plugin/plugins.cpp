#include "plugin/plugins.h"

#include <dlfcn.h>

#include <set>

#include "graph/names.h"
#include "plugin/context.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::plugin {
namespace {

void* open_library(const Path& path) {
  const InputFile readable(path);
  // A name without a slash would be searched for among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("cannot load it: {}", printable(dlerror()));
  return library;
}

template <typename Function>
Function* exported(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) fail("it exports no {}, so it is no omc plugin; build it against omc/plugin.h", name);
  return reinterpret_cast<Function*>(symbol);
}

}  // namespace

class Plugins::Registration : public OmcContext {
 public:
  Registration(Plugins& plugins, const Path& path) : plugins_(plugins), path_(path) {}

  void add_op(const OmcOp& op) override {
    if (op.infer_shape == nullptr && op.declare_launch_args == nullptr) {
      fail("the operator {} has no callback", quote(text_of(op.type)));
    }
    add(plugins_.ops_, "operator", text_of(op.type),
        Operator{path_, {op.infer_shape, op.user}, {op.declare_launch_args, op.user}});
  }

  void add_host_kernel(std::string_view kernel_name, OmcCallback run, void* user) override {
    add(plugins_.host_kernels_, "host kernel", kernel_name, host_kernel(kernel_name, {run, user}));
  }

  void add_op_host_kernel(std::string_view op_type, OmcCallback run, void* user) override {
    add(plugins_.host_ops_, "host op", op_type, host_kernel(op_type, {run, user}));
  }

 private:
  HostKernel host_kernel(std::string_view name, Callback callback) const {
    if (callback.function == nullptr) fail("the host kernel {} has no callback", quote(name));
    return {path_, callback};
  }

  template <typename Entry>
  static void add(Table<Entry>& table, std::string_view kind, std::string_view name, Entry entry) {
    if (const auto fault = graph::name_fault(name)) fail("the name of one {} {}", kind, *fault);
    const auto [place, is_new] = table.emplace(name, std::move(entry));
    if (!is_new) fail("the {} {} is already registered by {}", kind, quote(name), quote(place->second.plugin.native()));
  }

  Plugins& plugins_;
  const Path& path_;
};

Plugins::Plugins(const std::vector<Path>& paths) {
  Diagnostics diagnostics;
  std::set<void*> loaded;
  const auto load = [&](const Path& path) {
    void* library = open_library(path);
    if (!loaded.insert(library).second) return;
    const uint32_t version = exported<uint32_t()>(library, "omc_plugin_abi_version")();
    if (version != OMC_PLUGIN_ABI_VERSION) {
      fail("it has ABI version {}, and this omc takes version {}; rebuild it against this omc's omc/plugin.h", version,
           OMC_PLUGIN_ABI_VERSION);
    }
    const auto register_all = exported<int(const OmcApi*, OmcContext*)>(library, "omc_plugin_register");
    Registration registration(*this, path);
    registration.call([&](const OmcApi* api) { return register_all(api, &registration); });
    paths_.push_back(path);
  };
  for (const Path& path : paths) {
    const std::string name = "plugin " + quote(path.native());
    diagnostics.attempt(name,
                        [&] { run_guarded(name + ": while it is loaded, it", Role::Operator, [&] { load(path); }); });
  }
  diagnostics.throw_errors();
}

}  // namespace omc::plugin
