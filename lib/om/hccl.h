#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "om/model.h"

// atc's HCCL tasks. omc reads them and never writes one, since their sizes come from Huawei's library.
namespace omc::om {

constexpr std::string_view kHcclSend = "HcomSend";
constexpr std::string_view kHcclReceive = "HcomReceive";

// Whom an HCCL task meets.
struct HcclCall {
  std::string group;
  std::optional<uint32_t> source;       // of a receive
  std::optional<uint32_t> destination;  // of a send
  uint32_t tag = 0;                     // of both
  bool has_record = false;              // the task has the record that the loader takes these from
  bool has_handle = false;              // that record names its group by a pointer of the process that compiled it
};

// Without a record it takes the op's attributes, which atc makes the record from.
HcclCall hccl_call(const Task& task, const Op& op);

// The bytes that a tensor of an HCCL op takes up, and whether the op transfers them all rather than only the elements.
uint64_t padded_for_hccl(const TensorDesc& desc);
bool moves_padding(const Op& op);

}  // namespace omc::om
