#include "om/weight_files.h"

#include "support/digest.h"
#include "support/error.h"
#include "support/joined.h"
#include "support/text.h"

namespace omc::om {
namespace {

namespace fs = std::filesystem;

bool holds(const Path& path, const WeightPiece& piece) {
  std::error_code absent;
  return fs::file_size(path, absent) == piece.data.size() && weight_file_name(Blob::whole_file(path)) == piece.file;
}

}  // namespace

Path weight_folder(const Path& model_file) {
  // A pipe is a link too, but to no place in a folder.
  std::error_code absent;
  const Path linked = fs::is_symlink(model_file, absent) ? fs::canonical(model_file, absent) : Path();
  return (linked.empty() ? model_file : linked).parent_path() / "weight";
}

std::string weight_file_name(const Blob& data) {
  const std::string digest = sha256(data);
  std::string name = "weight_";
  // atc prints each byte without its leading zero.
  for (size_t at = 0; at < digest.size(); ++at) {
    if (at % 2 == 1 || digest[at] != '0') name += digest[at];
  }
  return name;
}

Blob weight_in_file(const Path& path, uint64_t size) {
  return Blob::computed(size, [path](uint64_t offset, uint64_t count, const Blob::Sink& sink) {
    std::error_code absent;
    if (!fs::exists(path, absent)) {
      fail("the external weight {} is missing; copy the folder 'weight' along with the .om", quote(path.native()));
    }
    Blob::in_file(path, offset, count).stream(sink);
  });
}

Blob weights_of(const Model& model) {
  std::vector<Blob> parts;
  uint64_t end = 0;
  for (const WeightPiece& piece : model.weights) {
    if (piece.data.empty()) continue;
    if (piece.offset < end) throw std::logic_error("weight pieces overlap");
    parts.push_back(Blob::zeros(piece.offset - end));
    parts.push_back(piece.data);
    end = piece.offset + piece.data.size();
  }
  return joined(std::move(parts));
}

WeightFiles weight_files_of(const Model& model) {
  WeightFiles files;
  for (const WeightPiece& piece : model.weights) {
    if (piece.file.empty()) continue;
    ++files.count;
    files.bytes += piece.data.size();
  }
  return files;
}

std::vector<Path> weight_file_paths(const Model& model, const Path& model_file) {
  std::vector<Path> paths;
  for (const WeightPiece& piece : model.weights) {
    if (!piece.file.empty()) paths.push_back(weight_folder(model_file) / piece.file);
  }
  return paths;
}

void write_weight_files(const Model& model, const Path& model_file, Outputs& outputs) {
  const Path folder = weight_folder(model_file);
  for (const WeightPiece& piece : model.weights) {
    if (piece.file.empty() || holds(folder / piece.file, piece)) continue;
    OutputFile& output = outputs.open(folder / piece.file);
    output.write(piece.data);
    output.close();  // a model can have more weights than a process may have open files
  }
}

std::vector<std::string> weight_file_faults(const Model& model) {
  std::vector<std::string> unreadable;
  std::vector<std::string> changed;
  for (const WeightPiece& piece : model.weights) {
    if (piece.file.empty()) continue;
    try {
      if (weight_file_name(piece.data) == piece.file) continue;
      changed.push_back(fmt::format("the external weight {} has other bytes than omc wrote; compile the model again",
                                    quote(piece.file)));
    } catch (const Error& error) {
      unreadable.emplace_back(error.what());
    }
  }
  std::vector<std::string> faults;
  for (const std::vector<std::string>& alike : {unreadable, changed}) {
    if (alike.size() == 1) faults.push_back(alike[0]);
    if (alike.size() > 1) faults.push_back(fmt::format("{} (the first of {} such files)", alike[0], alike.size()));
  }
  return faults;
}

}  // namespace omc::om
