// Copies a message field by field, and looks inside only those large fields that can lead to a tensor.
#include "onnx/skim.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>

#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "support/wire_format.h"

namespace omc::onnx_import {
namespace {

namespace io = google::protobuf::io;

constexpr uint32_t kLargeBytes = 1024;

enum class Part : uint8_t { Model, Function, Graph, Node, Attribute, Tensor, TensorBytes, Other };

Part part_in(Part parent, int field) {
  switch (parent) {
    case Part::Model: return field == 7 ? Part::Graph : field == 25 ? Part::Function : Part::Other;
    case Part::Function: return field == 7 ? Part::Node : Part::Other;
    case Part::Graph: return field == 1 ? Part::Node : field == 5 ? Part::Tensor : Part::Other;
    case Part::Node: return field == 5 ? Part::Attribute : Part::Other;
    case Part::Attribute: return field == 5 ? Part::Tensor : field == 6 ? Part::Graph : Part::Other;
    // Packed float_data and double_data are laid out like raw_data.
    case Part::Tensor: return field == 9 || field == 4 || field == 10 ? Part::TensorBytes : Part::Other;
    default: return Part::Other;
  }
}

class FileStream : public io::CopyingInputStream {
 public:
  explicit FileStream(const InputFile& file) : file_(file) {}

  int Read(void* into, int size) override {
    const uint64_t from = at_;
    const int count = Skip(size);
    file_.read(from, count, static_cast<char*>(into));
    return count;
  }
  int Skip(int size) override {
    const uint64_t count = std::min<uint64_t>(size, file_.size() - at_);
    at_ += count;
    return static_cast<int>(count);
  }

 private:
  const InputFile& file_;
  uint64_t at_ = 0;
};

bool skim(wire::Input& in, Part part, uint32_t size, std::string& into);

// Copies a field that holds a part of interest. A large tensor's bytes are replaced by their place in the file.
bool skim_field(wire::Input& in, uint32_t tag, Part part, std::string& into) {
  uint32_t size = 0;
  if (!in.ReadVarint32(&size) || size > static_cast<uint32_t>(in.BytesUntilLimit())) return false;
  if (size >= kLargeBytes && part == Part::TensorBytes) {
    wire::append_field(into, wire::tag_of(kSkimmedOffsetField, wire::kVarint), in.CurrentPosition());
    wire::append_field(into, wire::tag_of(kSkimmedSizeField, wire::kVarint), size);
    return in.Skip(static_cast<int>(size));
  }
  std::string bytes;
  if (!(size < kLargeBytes ? in.ReadString(&bytes, static_cast<int>(size)) : skim(in, part, size, bytes))) return false;
  wire::append_field(into, tag, bytes.size());
  into += bytes;
  return true;
}

bool skim(wire::Input& in, Part part, uint32_t size, std::string& into) {
  if (!in.IncrementRecursionDepth()) return false;
  const wire::Input::Limit outer = in.PushLimit(static_cast<int>(size));
  while (in.BytesUntilLimit() > 0) {
    const uint32_t tag = in.ReadTag();
    const int field = wire::number_in(tag);
    const Part inner = tag == wire::tag_of(field, wire::kBytes) ? part_in(part, field) : Part::Other;
    if (!(inner == Part::Other ? wire::copy_field(in, tag, into) : skim_field(in, tag, inner, into))) return false;
  }
  in.PopLimit(outer);
  in.DecrementRecursionDepth();
  return true;
}

}  // namespace

std::optional<std::string> skim_model(const InputFile& file) {
  if (file.size() >= limits::kMessageBytes) {
    fail("it has {}, and an ONNX file must stay below 2 GiB; save its weights as external data",
         byte_size(file.size()));
  }
  FileStream stream(file);
  io::CopyingInputStreamAdaptor adaptor(&stream);
  wire::Input in(&adaptor);
  std::string bytes;
  if (!skim(in, Part::Model, static_cast<uint32_t>(file.size()), bytes)) return std::nullopt;
  return bytes;
}

}  // namespace omc::onnx_import
