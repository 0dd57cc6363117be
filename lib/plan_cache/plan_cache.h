#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "description/signature.h"
#include "plan_cache/cache_store.h"

namespace omc::plan_cache {

// The build of a plugin that serves an op type.
struct Provider {
  std::string file_name;
  std::string digest;
  bool infers = false;
  bool declares = false;
};

// What plugins answered, kept so that a later compile needs no plugin.
//
// An answer's key is the plugin's digest, the node's whole signature and the details that were read, each op type has
// one record of the build that offered it last, and each plugin's file name has one of its latest build. So nothing is
// restored for another signature, or from a build that has been replaced, even by one that lacks the op.
class PlanCache {
 public:
  PlanCache(const Path& folder, const Soc& soc, Diagnostics& diagnostics) : store_(folder, diagnostics), soc_(soc) {}

  // Nothing if no plugin has offered the op. Fails if its record is lost or damaged.
  std::optional<Provider> find_provider(const std::string& op);
  void keep_build(const std::string& file_name, const std::string& digest) { builds_[file_name].insert(digest); }
  void keep_provider(const std::string& op, const Provider& provider) { providers_.emplace(op, provider); }

  using Types = plugin::Answer<std::vector<TensorType>>;
  using Declared = plugin::Answer<plugin::Declaration>;

  // Both fail if the answer is missing or damaged.
  Types restore_types(const Provider& provider, const plugin::Query& query);
  Declared restore_declaration(const Provider& provider, const plugin::Query& query);
  void keep(const Provider& provider, const plugin::Query& query, const Types& types);
  void keep(const Provider& provider, const plugin::Query& query, const Declared& declared);

  void save();
  const std::vector<Path>& files_read() const { return store_.files_read(); }

 private:
  struct Binary {
    Blob bytes;
    std::string digest;
  };

  std::string key_of(const Provider& provider, const plugin::Query& query) const;
  void put(std::string_view kind, const Provider& provider, const plugin::Query& query, const plugin::Details& read,
           std::string_view content);
  // Runs `decode` on an entry that must exist.
  template <typename T, typename Decode>
  plugin::Answer<T> restore(std::string_view kind, const Provider& provider, const plugin::Query& query,
                            const Decode& decode);
  const std::string& keep_binary(const std::string& kernel, const Blob& bytes);
  Blob restore_binary(const std::string& kernel, const std::string& digest);

  CacheStore store_;
  const Soc& soc_;
  std::map<std::string, Provider> providers_;
  std::map<std::string, std::set<std::string>> builds_;  // by file name, which several loaded plugins may share
  std::map<std::string, Binary> binaries_;               // the last one seen for each kernel name
};

}  // namespace omc::plan_cache
