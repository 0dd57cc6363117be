#include "plan_cache/plan_cache.h"

#include <algorithm>

#include "plan_cache/answer_key.h"
#include "plan_cache/task_plan.h"
#include "support/digest.h"
#include "support/text.h"

namespace omc::plan_cache {
namespace {

constexpr std::string_view kEntry = "its content";

std::string read_sized(ByteReader& reader) { return std::string(reader.take(reader.number<uint32_t>())); }

template <typename T>
std::vector<T> read_numbers(ByteReader& reader) {
  std::vector<T> numbers;
  for (auto left = reader.number<uint32_t>(); left > 0; --left) numbers.push_back(reader.number<T>());
  return numbers;
}

// What a task plan has no place for.
void append_extras(std::string& bytes, const graph::DeclaredLaunch& launch) {
  append_sized(bytes, launch.name);
  append_sized(bytes, launch.call.core ? name_of(*launch.call.core) : "");
  append_number(bytes, launch.call.cost_us.value_or(0));
  append_sized(bytes, launch.read_only_outputs);
  append_sized(bytes, launch.read_only_workspaces);
}

void read_extras(ByteReader& reader, graph::DeclaredLaunch& launch) {
  launch.name = read_sized(reader);
  launch.call.core = parse_core(read_sized(reader));
  if (const auto cost = reader.number<double>(); cost != 0) launch.call.cost_us = cost;
  launch.read_only_outputs = read_numbers<uint32_t>(reader);
  launch.read_only_workspaces = read_numbers<uint32_t>(reader);
}

// The entries of 0.1.0 end with their binaries. What was added since follows those, after an empty kernel name.
void append_additions(std::string& bytes, const plugin::Declaration& declaration) {
  const auto has_any = [](const graph::DeclaredLaunch& launch) {
    return !launch.call.tiling.empty() || !launch.call.collective.empty() || launch.call.traits != LaunchTraits();
  };
  if (declaration.alias.empty() && std::none_of(declaration.launches.begin(), declaration.launches.end(), has_any))
    return;
  append_sized(bytes, std::string());
  for (const graph::DeclaredLaunch& launch : declaration.launches) {
    append_sized(bytes, launch.call.tiling.get());
    append_sized(bytes, launch.call.collective.get());
    append_sized(bytes, name_of(launch.call.traits.ratio));
    append_number(bytes, launch.call.traits.synchronises);
  }
  append_number(bytes, static_cast<uint32_t>(declaration.alias.size()));
  for (const graph::PortPair pair : declaration.alias) {
    append_number(bytes, pair.output);
    append_number(bytes, pair.input);
  }
}

void read_additions(ByteReader& reader, plugin::Declaration& declaration) {
  for (graph::DeclaredLaunch& launch : declaration.launches) {
    launch.call.tiling = read_sized(reader);
    launch.call.collective = read_sized(reader);
    launch.call.traits.ratio = parse_ratio(read_sized(reader)).value_or(Ratio());
    launch.call.traits.synchronises = reader.number<uint8_t>() != 0;
  }
  for (auto left = reader.number<uint32_t>(); left > 0; --left) {
    declaration.alias.push_back({reader.number<uint32_t>(), reader.number<uint32_t>()});
  }
  if (!reader.done()) fail("it is from a later omc; compile with --op_plugin to renew it");
}

// The kind of the entries that say which detail is read next, on the way to an answer of the kind `kind`.
std::string reads_kind(std::string_view kind) { return fmt::format("{}_reads", kind); }

}  // namespace

std::optional<Provider> PlanCache::find_provider(const std::string& op) {
  // A lost record would make the op pass for a plain one, so a second entry, written after it, vouches for it.
  const std::optional<std::string> seen_in = store_.get("seen", op);
  const std::optional<std::string> content = store_.get("op", op);
  if (!content && seen_in) {
    fail("the plan cache entry {} is missing; compile with --op_plugin={} to renew it",
         quote(store_.path_of("op", op).native()), printable(*seen_in));
  }
  if (!content) return std::nullopt;
  ByteReader reader(*content, "the plan cache's record of the op");
  Provider provider{read_sized(reader), read_sized(reader), reader.number<uint8_t>() != 0,
                    reader.number<uint8_t>() != 0};
  // A later build without this op has left the record as it was, and has no answers for the op.
  const std::optional<std::string> latest = store_.get("plugin", provider.file_name);
  if (latest && latest->find(provider.digest) == std::string::npos) provider.digest = *latest;
  return provider;
}

void PlanCache::save() {
  // Last, so that a compile that reads the folder meanwhile sees a new build only with its answers.
  for (const auto& [op, provider] : providers_) {
    std::string bytes;
    append_sized(bytes, provider.file_name);
    append_sized(bytes, provider.digest);
    append_number(bytes, provider.infers);
    append_number(bytes, provider.declares);
    store_.put("op", op, bytes);
    store_.put("seen", op, provider.file_name);
  }
  for (const auto& [file_name, digests] : builds_) {
    store_.put("plugin", file_name, join(std::vector(digests.begin(), digests.end()), "\n"));
  }
  store_.save();
}

std::string PlanCache::key_of(const Provider& provider, const plugin::Query& query) const {
  return provider.digest + description::signature_text(query, soc_.name);
}

void PlanCache::put(std::string_view kind, const Provider& provider, const plugin::Query& query,
                    const plugin::Details& read, std::string_view content) {
  const auto note = [&](const std::string& key, plugin::Detail detail) {
    store_.put(reads_kind(kind), key, std::to_string(detail));
  };
  store_.put(kind, lay_key(key_of(provider, query), query, read, note), content);
}

template <typename T, typename Decode>
plugin::Answer<T> PlanCache::restore(std::string_view kind, const Provider& provider, const plugin::Query& query,
                                     const Decode& decode) {
  plugin::Details read;
  const std::string key = follow_key(key_of(provider, query), query, read, [&](const std::string& so_far) {
    const std::optional<uint64_t> detail = parse_unsigned(store_.get(reads_kind(kind), so_far).value_or(""));
    return detail ? std::optional(static_cast<plugin::Detail>(*detail)) : std::nullopt;
  });
  const std::optional<std::string> content = store_.get(kind, key);
  if (!content) {
    const std::string_view detail = read.empty()                       ? ""
                                    : read.back() == plugin::kNodeName ? ", and this node name,"
                                                                       : ", and these constant values,";
    fail(
        "the plan cache {} has nothing for {} with these tensors and attributes{} on the {} from the latest build of "
        "its plugin; compile with --op_plugin={}",
        quote(store_.folder().native()), quote(query.op), detail, soc_.name, printable(provider.file_name));
  }
  try {
    ByteReader reader(*content, kEntry);
    return {decode(reader), std::move(read)};
  } catch (const Error& error) {
    throw error.within("cannot restore the plan cache entry " + quote(store_.path_of(kind, key).native()));
  }
}

void PlanCache::keep(const Provider& provider, const plugin::Query& query, const Types& types) {
  std::string bytes;
  for (const TensorType& type : types.value) {
    append_sized(bytes, name_of(type.dtype));
    append_sized(bytes, type.shape);
    append_sized(bytes, type.format.get());
  }
  put("shapes", provider, query, types.read, bytes);
}

PlanCache::Types PlanCache::restore_types(const Provider& provider, const plugin::Query& query) {
  return restore<std::vector<TensorType>>("shapes", provider, query, [&](ByteReader& reader) {
    std::vector<TensorType> types(query.outputs.size());
    for (TensorType& type : types) {
      type = {dtype_named(read_sized(reader)), read_numbers<int64_t>(reader), read_sized(reader)};
      type.elements();
    }
    return types;
  });
}

void PlanCache::keep(const Provider& provider, const plugin::Query& query, const Declared& declared) {
  const plugin::Declaration& declaration = declared.value;
  std::string bytes;
  append_sized(bytes, serialise(task_plan_of(declaration.launches, declaration.attached_streams)));
  for (const std::string& key : declaration.attached_streams) append_sized(bytes, key);
  for (const graph::DeclaredLaunch& launch : declaration.launches) append_extras(bytes, launch);
  append_sized(bytes, declaration.workspaces);
  for (const auto& [kernel, binary] : declaration.binaries) {
    append_sized(bytes, kernel);
    append_sized(bytes, keep_binary(kernel, binary));
  }
  append_additions(bytes, declaration);
  put("plan", provider, query, declared.read, bytes);
}

PlanCache::Declared PlanCache::restore_declaration(const Provider& provider, const plugin::Query& query) {
  return restore<plugin::Declaration>("plan", provider, query, [&](ByteReader& reader) {
    const TaskPlan plan = parse_task_plan(read_sized(reader));
    plugin::Declaration declaration;
    declaration.attached_streams.resize(plan.attached_streams.size());
    for (std::string& key : declaration.attached_streams) key = read_sized(reader);
    declaration.launches = launches_of(plan, declaration.attached_streams);
    for (graph::DeclaredLaunch& launch : declaration.launches) read_extras(reader, launch);
    declaration.workspaces = read_numbers<uint64_t>(reader);
    while (!reader.done()) {
      const std::string kernel = read_sized(reader);
      if (kernel.empty()) {
        read_additions(reader, declaration);
      } else {
        declaration.binaries.emplace(kernel, restore_binary(kernel, read_sized(reader)));
      }
    }
    return declaration;
  });
}

const std::string& PlanCache::keep_binary(const std::string& kernel, const Blob& bytes) {
  Binary& known = binaries_[kernel];
  if (known.bytes != bytes) {
    known = {bytes, sha256(bytes)};
    store_.put("kernel", known.digest, bytes.read());
  }
  return known.digest;
}

Blob PlanCache::restore_binary(const std::string& kernel, const std::string& digest) {
  Binary& known = binaries_[kernel];
  if (known.digest != digest) {
    std::optional<std::string> bytes = store_.get("kernel", digest);
    if (!bytes) fail("the binary of the kernel {} is missing; compile with --op_plugin to renew it", quote(kernel));
    known = {Blob(std::move(*bytes)), digest};
  }
  return known.bytes;
}

}  // namespace omc::plan_cache
