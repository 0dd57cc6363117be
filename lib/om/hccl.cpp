#include "om/hccl.h"

#include "om/hidden_inputs.h"
#include "om/wire.h"
#include "om_task.pb.h"
#include "support/bytes.h"

namespace omc::om {
namespace {

// The record is a C struct in the task's private_def. It has grown with the releases, so it states its own size.
constexpr size_t kGroupBytes = 128;
constexpr size_t kSizeAt = 144;
constexpr size_t kSourceAt = 156;
constexpr size_t kDestinationAt = 160;
constexpr size_t kTagAt = 168;
constexpr size_t kHandleAt = 176;
constexpr size_t kLeastRecordBytes = 184;

template <typename Number>
Number number_at(std::string_view record, size_t offset) {
  return ByteReader(record.substr(offset), "the record of an HCCL task").number<Number>();
}

bool is_whole(std::string_view record) {
  if (record.size() < kLeastRecordBytes) return false;
  const auto size = number_at<uint64_t>(record, kSizeAt);
  return size >= kLeastRecordBytes && size <= record.size();
}

}  // namespace

HcclCall hccl_call(const Task& task, const Op& op) {
  const auto def = parsed<pb::HcclRecord>(task.rest, "a task");
  const std::string_view record = def.private_def();
  HcclCall call{.has_record = is_whole(record)};
  const auto number = [&](size_t offset, std::string_view attribute) {
    if (call.has_record) return number_at<uint32_t>(record, offset);
    return static_cast<uint32_t>(attr_or<int64_t>(op.attrs, attribute));
  };
  if (call.has_record) {
    call.group = record.substr(0, std::min(record.find('\0'), kGroupBytes));
    call.has_handle = number_at<uint64_t>(record, kHandleAt) != 0;
  } else {
    call.group = attr_or<std::string>(op.attrs, "group");
  }
  if (call.group.empty()) call.group = kWorldGroup;
  if (op.type == kHcclSend) call.destination = number(kDestinationAt, "dest_rank");
  if (op.type == kHcclReceive) call.source = number(kSourceAt, "src_rank");
  if (call.source || call.destination) call.tag = number(kTagAt, "sr_tag");
  return call;
}

uint64_t padded_for_hccl(const TensorDesc& desc) {
  constexpr uint64_t kAlignment = 512;
  return round_up(desc.size, kAlignment);
}

bool moves_padding(const Op& op) {
  return op.type == "HcomAllReduce" || op.type == "HcomReduce" || op.type == "HcomBroadcast" || op.type == kHcclSend ||
         op.type == kHcclReceive;
}

}  // namespace omc::om
