#include "description/tensors_json.h"

#include <algorithm>

#include "description/elements.h"
#include "description/fields.h"
#include "support/file_kind.h"
#include "support/text.h"

namespace omc::description {
namespace {

using json::Value;

Blob read_data(FieldReader& reader, Value object, const Subject& subject, const TensorType& type,
               std::set<Path>& faulty_paths) {
  const uint64_t bytes = type.bytes();
  const std::optional<Value> values = object.find("values");
  const std::optional<Value> fill = object.find("fill");
  const std::optional<Value> file = object.find("file");
  const std::optional<Value> offset = object.find("offset");
  const int given = (values ? 1 : 0) + (fill ? 1 : 0) + (file ? 1 : 0);
  if (given != 1) fail("expected one of 'values', 'fill' and 'file', found {}", given);
  if (offset && !file) offset->fail("it needs 'file'");
  if (!file) return values ? read_values(*values, type) : read_fill(*fill, type);

  const Path path = reader.file(*file);
  std::error_code absent;
  const Path suspect = std::filesystem::is_directory(path.parent_path() / ".", absent) ? path : path.parent_path();
  if (!faulty_paths.insert(suspect).second)
    return Blob::repeated(std::string(1, '\0'), bytes);  // it will not be written
  if (bytes != 0) refuse_stand_in(path);
  const Blob data = Blob::in_file(path, offset ? offset->as_unsigned() : 0, bytes);
  faulty_paths.erase(suspect);
  if (const InputFile whole(path); !offset && whole.size() > bytes) {
    if (whole.read(0, std::min<uint64_t>(whole.size(), 6)) == "\x93NUMPY") {
      file->fail("this is a .npy file, which opens with a header; give raw bytes, or the 'offset' of the data");
    }
    reader.problems().diagnostics().warn(
        "{}: constant {} takes only the first {} of the {} bytes in {}; if that is meant, add \"offset\": 0",
        reader.problems().file(), quote(subject.name), bytes, whole.size(), quote(path.native()));
  }
  return data;
}

}  // namespace

TensorType read_tensor(FieldReader& reader, Value object, const Subject& subject, OpenDims open_dims) {
  TensorType type;
  const auto field = [&](Value value) { read_type_field(value, type); };
  const bool sound = reader.read(object, subject,
                                 {{"name", [](Value value) { read_name(value); }, Field::Required},
                                  {"dtype", field, Field::Required},
                                  {"shape", field, Field::Required},
                                  {"format", field}}) &&
                     (open_dims == OpenDims::Allowed || reader.attempt(object, subject, [&] { type.elements(); }));
  if (!sound) return {};
  return type;
}

TypedData read_constant(FieldReader& reader, Value object, const Subject& subject, std::set<Path>& faulty_paths) {
  TypedData read;
  const auto field = [&](Value value) { read_type_field(value, read.type); };
  const bool sound =
      reader.read(object, subject,
                  {{"name", [](Value value) { read_name(value); }, Field::Required},
                   {"dtype", field, Field::Required},
                   {"shape", field, Field::Required},
                   {"format", field},
                   {"values"},
                   {"fill"},
                   {"file"},
                   {"offset"}}) &&
      reader.attempt(object, subject, [&] { read.data = read_data(reader, object, subject, read.type, faulty_paths); });
  if (!sound) return {};
  return read;
}

}  // namespace omc::description
