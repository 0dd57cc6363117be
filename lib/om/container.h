#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "om/file.h"

// The outer layer of an .om: the header and the partition tables.
namespace omc::om {

// Partition types. Kirin files share only the first three.
constexpr uint32_t kModelDef = 0;
constexpr uint32_t kWeightsData = 1;
constexpr uint32_t kTaskInfo = 2;
constexpr uint32_t kTbeKernels = 3;
constexpr uint32_t kModelInoutInfo = 8;
constexpr uint32_t kTilingData = 12;
constexpr uint32_t kBundledModel = 24;

constexpr uint32_t kIrVersion = 2;
constexpr std::string_view platform_version(bool mobile) { return mobile ? "3.51.z.0" : "1.11.z.0"; }

// A File with no models yet. Throws an Error that says what the bytes are if they are no whole .om.
File read_container(const Blob& bytes);
bool is_bundle(const File& file);
// Where File::partitions[position] starts in the bytes of a file that has one partition table.
uint64_t start_of_partition(const File& file, size_t position);

// A partition to write.
struct Payload {
  uint32_t type = 0;
  Blob data;
};

std::string new_header(std::string_view model_name, bool mobile);
// The partitions that write_om() writes, in order.
std::vector<Payload> payloads_of(const File& file);
// The header and the table, which the payloads follow. Keeps the header's version and table width, which older runtimes
// depend on, and omits empty payloads.
std::string container_head(std::string header, std::vector<Payload> payloads);

}  // namespace omc::om
