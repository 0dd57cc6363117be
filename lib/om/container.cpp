#include "om/container.h"

#include <algorithm>
#include <array>

#include "support/bytes.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr std::string_view kMagic = "IMOD";
constexpr uint32_t kHeaderBytes = 256;
constexpr uint32_t kVersion1 = 0x10000000;
constexpr uint32_t kVersion2 = 0x20000000;
constexpr uint8_t kFlowModel = 3;
constexpr uint8_t kBundleModel = 5;
constexpr uint8_t kCompiledMobileModel = 4;
constexpr size_t kNameBytes = 31;

// A number at a fixed place in the header.
template <typename T>
struct HeaderField {
  size_t offset;

  T get(std::string_view header) const { return ByteReader(header.substr(offset), "the header").number<T>(); }
  void set(std::string& header, T value) const { std::memcpy(&header[offset], &value, sizeof value); }
};

constexpr HeaderField<uint32_t> kHeadSize{4};
constexpr HeaderField<uint32_t> kVersion{8};
constexpr HeaderField<uint32_t> kLength32{76};
constexpr HeaderField<uint8_t> kEncrypted{80};
constexpr HeaderField<uint8_t> kModelType{82};
constexpr size_t kNameAt = 84;
constexpr HeaderField<uint32_t> kHeaderIrVersion{152};
constexpr size_t kPlatformVersionAt1 = 156;
// From here on, version 2 only.
constexpr HeaderField<uint32_t> kModelCount{156};
constexpr size_t kPlatformVersionAt2 = 160;
constexpr HeaderField<uint8_t> kPlatformType{180};
constexpr HeaderField<uint64_t> kLength64{184};

bool is_version_2(std::string_view header) { return kVersion.get(header) >= kVersion2; }
bool has_wide_tables(std::string_view header) { return is_version_2(header) && kLength64.get(header) != 0; }

bool is_mobile(std::string_view header) {
  return !is_version_2(header) && (kModelType.get(header) != 0 || header.substr(kPlatformVersionAt1).starts_with("3."));
}

void check_magic(std::string_view start) {
  if (start.starts_with(kMagic)) return;
  if (start.empty()) fail("the file is empty");
  if (start.starts_with("PICO")) fail("this is a HiSilicon SVP model (magic PICO), an unrelated format also named .om");
  if (start.starts_with("PK\3\4")) fail("this is a zip archive, perhaps an .om2; omc reads only .om and .omc files");
  if (start.starts_with("version https://git-lfs")) {
    fail("this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`");
  }
  if (kMagic.starts_with(start)) return;  // cut short, which is reported next
  fail("this is not an .om file: it starts with the bytes {}, not with 'IMOD'", to_hex(start.substr(0, kMagic.size())));
}

void check_header(const File& file, uint64_t size) {
  const std::string& header = file.header;
  if (kEncrypted.get(header) != 0) fail("the model is encrypted; omc reads only plain files");
  if (is_version_2(header) && kModelType.get(header) == kFlowModel) {
    fail("this is a flow model, which deploys other models; omc reads only the models themselves");
  }
  const uint64_t stated = has_wide_tables(header) ? kLength64.get(header) : kLength32.get(header);
  const uint64_t found = is_bundle(file) ? size : size - kHeaderBytes;
  if (stated > found) fail("the file is truncated: {} of the bytes that its header states are missing", stated - found);
  if (stated < found) fail("the file is {} longer than its header states", count_of(found - stated, "byte"));
}

std::string partition_name(uint32_t type, bool mobile) {
  constexpr std::array kMobile{"MODEL_DEF",    "WEIGHTS_DATA",     "TASK_INFO",    "TASK_GRAPH", "SIGNATURE_INFO",
                               "MODEL_CONFIG", "AIPP_CUSTOM_INFO", "ENCRYPT_INFO", "WEIGHT_INFO"};
  // Type 6 is FLOW_MODEL only in flow models; atc 5.20 wrote its input and output summary there.
  constexpr std::array kFrom0{"MODEL_DEF",          "WEIGHTS_DATA",     "TASK_INFO",         "TBE_KERNELS",
                              "CUST_AICPU_KERNELS", "SO_BINS",          "MODEL_INOUT_INFO",  "FLOW_SUBMODEL",
                              "MODEL_INOUT_INFO",   "STATIC_TASK_DESC", "DYNAMIC_TASK_DESC", "TASK_PARAM",
                              "TILING_DATA"};
  constexpr std::array kFrom20{"PRE_MODEL_DESC",    "PRE_MODEL_SQE",         "PRE_KERNEL_ARGS", "PRE_MODEL_DESC_EXTEND",
                               "BUNDLE_MODEL_INFO", "BUNDLE_MODEL_VAR_INFO", "CUSTOM_OPS"};
  if (mobile && type < kMobile.size()) return kMobile[type];
  if (!mobile && type < kFrom0.size()) return kFrom0[type];
  if (!mobile && type >= 20 && type - 20 < kFrom20.size()) return kFrom20[type - 20];
  return fmt::format("UNKNOWN_{}", type);
}

// Takes payloads one after another, as the loader does, whatever offsets the table states. Returns where they end.
uint64_t read_table(const Blob& bytes, uint64_t at, uint32_t model, File& file) {
  const auto take = [&](uint64_t count, std::string_view what) {
    if (count > bytes.size() - at) {
      fail("{} runs past the end of the file: it needs {} bytes and {} are left", what, count, bytes.size() - at);
    }
    at += count;
    return bytes.slice(at - count, count);
  };
  const bool wide = has_wide_tables(file.header);
  const auto count = ByteReader(take(wide ? 8 : 4, "a partition table").read(), "").number<uint32_t>();
  if (count == 0 || count > limits::kOmPartitions) fail("a partition table is damaged: it has {} entries", count);
  const std::string table = take(uint64_t{count} * (wide ? 24 : 12), "a partition table").read();
  for (ByteReader entries(table, ""); !entries.done();) {
    const auto type = entries.number<uint32_t>();
    entries.take(wide ? 12 : 4);
    const uint64_t size = wide ? entries.number<uint64_t>() : entries.number<uint32_t>();
    const std::string name = partition_name(type, file.mobile);
    file.partitions.push_back({model, type, name, take(size, "partition " + name)});
  }
  return at;
}

}  // namespace

bool is_bundle(const File& file) { return is_version_2(file.header) && kModelType.get(file.header) == kBundleModel; }

File read_container(const Blob& bytes) {
  File file;
  file.header = bytes.slice(0, std::min<uint64_t>(bytes.size(), kHeaderBytes)).read();
  check_magic(file.header);
  if (bytes.size() < kHeaderBytes) {
    fail("the file is truncated: it has {}, and the header alone takes {}", count_of(bytes.size(), "byte"),
         kHeaderBytes);
  }
  file.mobile = is_mobile(file.header);
  check_header(file, bytes.size());
  const uint32_t tables = is_version_2(file.header) && !is_bundle(file) ? kModelCount.get(file.header) : 1;
  uint64_t at = kHeaderBytes;
  for (uint32_t model = 0; model < std::max(tables, 1U); ++model) at = read_table(bytes, at, model, file);
  if (tables > 1 && at != bytes.size()) fail("{} bytes are left over after the last model", bytes.size() - at);
  return file;
}

uint64_t start_of_partition(const File& file, size_t position) {
  const uint64_t word = has_wide_tables(file.header) ? 8 : 4;
  uint64_t start = kHeaderBytes + word * (1 + 3 * file.partitions.size());
  for (size_t at = 0; at < position; ++at) start += file.partitions[at].data.size();
  return start;
}

std::string new_header(std::string_view model_name, bool mobile) {
  std::string header(kHeaderBytes, '\0');
  const auto put = [&](size_t at, std::string_view text) { header.replace(at, text.size(), text); };
  put(0, kMagic);
  kHeadSize.set(header, kHeaderBytes);
  kVersion.set(header, mobile ? kVersion1 : kVersion2);
  put(kNameAt, model_name.substr(0, kNameBytes));
  kHeaderIrVersion.set(header, kIrVersion);
  put(mobile ? kPlatformVersionAt1 : kPlatformVersionAt2, platform_version(mobile));
  if (mobile) {
    kModelType.set(header, kCompiledMobileModel);
  } else {
    kPlatformType.set(header, 1);
    kLength64.set(header, 1);  // any length but 0 selects 64-bit tables
  }
  return header;
}

std::string container_head(std::string header, std::vector<Payload> payloads) {
  std::erase_if(payloads, [](const Payload& payload) { return payload.data.empty(); });
  const bool wide = has_wide_tables(header);
  std::string table;
  const auto append = [&](uint64_t number) {
    if (wide) return append_number(table, number);
    append_number(table, static_cast<uint32_t>(number));
  };
  append(payloads.size());
  uint64_t offset = 0;
  for (const Payload& payload : payloads) {
    for (const uint64_t number : {uint64_t{payload.type}, offset, payload.data.size()}) append(number);
    offset += payload.data.size();
  }
  const uint64_t length = table.size() + offset;
  if (wide) {
    kLength64.set(header, length);
  } else if (length > UINT32_MAX - kHeaderBytes) {
    fail("the model takes {}, and this chip's file format holds less than 4 GiB", byte_size(length));
  } else {
    kLength32.set(header, static_cast<uint32_t>(length));
  }
  if (is_version_2(header)) kModelCount.set(header, 1);
  return header + table;
}

}  // namespace omc::om
