#include "support/file_kind.h"

#include <algorithm>
#include <array>

#include "support/encoding.h"
#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view what;
};

constexpr auto kOtherKinds = std::to_array<Signature>({
    {0, "PK\x03\x04",
     "a zip archive, perhaps an .om2, which omc does not read, or a PyTorch or Keras checkpoint; unpack it or export "
     "the model to ONNX"},
    {0, "\x1F\x8B", "a gzip archive; unpack it"},
    {0, "\x80\x02", "a Python pickle; export the model to ONNX"},
    {0, "\x80\x04", "a Python pickle; export the model to ONNX"},
    {0, "\x89HDF", "an HDF5 file; export the model to ONNX"},
    {0, "GGUF", "a GGUF file; export the model to ONNX"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
    {4, "ORTM", "a model in ONNX Runtime's own format; give the .onnx file that it was made from"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "\177ELF", "an ELF binary, not a model; a plugin goes into --op_plugin and a kernel under 'kernels'"},
});

std::string head_of(const Path& path) {
  const InputFile file(path);
  return file.read(0, std::min<uint64_t>(file.size(), 256));
}

}  // namespace

void refuse_stand_in(const Path& path) {
  const std::string head = head_of(path);
  if (head.empty()) fail("{} is empty", quote(path.native()));
  if (head.starts_with("version https://git-lfs")) {
    fail("{} is a Git LFS pointer, not the file itself; run `git lfs pull`", quote(path.native()));
  }
}

SourceKind source_kind(const Path& path) {
  refuse_stand_in(path);
  const std::string head = head_of(path);
  if (head.starts_with("IMOD") || head.starts_with("PICO")) return SourceKind::Compiled;
  const std::string name = quote(path.native());
  if (is_wide_text(head)) require_utf8(head, name);
  for (const Signature& kind : kOtherKinds) {
    if (head.find(kind.bytes, kind.offset) == kind.offset) fail("{} is {}", name, kind.what);
  }
  const std::string extension = lowercase(path.extension().native());
  if (extension == ".safetensors") fail("{} holds weights but no graph; export the model to ONNX", name);
  const std::string_view text = trim(std::string_view(head).substr(head.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  if (text.starts_with('<')) fail("{} is HTML or XML, perhaps the page of a failed download", name);
  if (text.starts_with('{')) return SourceKind::Description;
  // An ONNX model opens with its field 1, the IR version.
  if (head.starts_with('\x08') || extension == ".onnx") return SourceKind::Onnx;
  if (extension == ".json" || text.empty()) return SourceKind::Description;
  fail("{} is neither a graph description, an ONNX model nor an .om file; convert other frameworks' models to ONNX",
       name);
}

}  // namespace omc
