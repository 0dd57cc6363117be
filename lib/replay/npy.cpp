#include "replay/npy.h"

#include <algorithm>
#include <array>
#include <optional>

#include "support/bytes.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::replay {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

struct Code {
  std::string_view text;
  DType dtype;
};

// Writing uses the first entry of a dtype.
constexpr std::array<Code, 17> kCodes{{{"b1", DType::Bool},
                                       {"i1", DType::Int8},
                                       {"i2", DType::Int16},
                                       {"i4", DType::Int32},
                                       {"i8", DType::Int64},
                                       {"u1", DType::Uint8},
                                       {"u2", DType::Uint16},
                                       {"u4", DType::Uint32},
                                       {"u8", DType::Uint64},
                                       {"f2", DType::Float16},
                                       {"f4", DType::Float32},
                                       {"f8", DType::Float64},
                                       {"c8", DType::Complex64},
                                       {"c16", DType::Complex128},
                                       {"V1", DType::Uint8},
                                       {"f1", DType::Uint8},
                                       {"V2", DType::Uint16}}};

const Code* code_of(DType dtype) {
  const auto found = std::find_if(kCodes.begin(), kCodes.end(), [&](const Code& code) { return code.dtype == dtype; });
  return found == kCodes.end() ? nullptr : &*found;
}

DType dtype_of(std::string_view descr) {
  const std::string_view text = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const Code& code : kCodes) {
    if (code.text == text) return code.dtype;
  }
  const char kind = text.empty() ? '?' : text.front();
  const std::string_view what = kind == 'O'                  ? "pickled Python objects"
                                : kind == 'U' || kind == 'S' ? "strings"
                                : kind == 'M' || kind == 'm' ? "dates or times"
                                                             : "elements that no tensor can have";
  fail("it holds {} (dtype {}); convert it with astype() before saving", what, quote(descr));
}

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
};

// Reads the Python literal of a dict with the three keys.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header run() {
    Header header;
    expect("{");
    items("}", [&] { entry(header); });
    skip_space();
    if (!rest_.empty()) malformed("its end");
    if (!header.descr || !header.fortran_order || !header.shape) {
      fail("its header lacks {}", !header.descr ? "'descr'" : !header.shape ? "'shape'" : "'fortran_order'");
    }
    return header;
  }

 private:
  [[noreturn]] void malformed(std::string_view wanted) const {
    fail("its header is malformed: expected {}, found {}", wanted, quote(trim(rest_.substr(0, 20))));
  }
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }
  bool accept(std::string_view word) {
    skip_space();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void expect(std::string_view word) {
    if (!accept(word)) malformed(quote(word));
  }

  // A list with commas between its items, and perhaps one after the last.
  template <typename Item>
  void items(std::string_view closer, const Item& item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view text() {
    const char mark = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) malformed("a string");
    const std::string_view content = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return content;
  }

  void add_dim(Shape& shape) {
    const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    const std::optional<int64_t> dim = parse_signed(rest_.substr(0, digits));
    if (!dim) malformed("a dim");
    if (shape.size() == limits::kRank) fail("its rank is above the limit of {}", limits::kRank);
    shape.push_back(*dim);
    rest_.remove_prefix(digits);
    accept("L");  // Python 2's long integers
  }

  void entry(Header& header) {
    const std::string_view key = text();
    expect(":");
    if (key == "descr" && !header.descr) {
      if (accept("[")) fail("it holds a structured array; save one of its fields");
      header.descr = text();
    } else if (key == "fortran_order" && !header.fortran_order) {
      header.fortran_order = accept("True");
      if (!*header.fortran_order && !accept("False")) malformed("True or False");
    } else if (key == "shape" && !header.shape) {
      header.shape.emplace();
      expect("(");
      items(")", [&] { add_dim(*header.shape); });
    } else {
      fail("its header has the unknown or repeated key {}", quote(key));
    }
  }

  std::string_view rest_;
};

Header read_header(ByteReader& reader) {
  reader.take(kMagic.size());
  const unsigned major = reader.number<uint8_t>();
  const unsigned minor = reader.number<uint8_t>();
  if (major < 1 || major > 3 || minor != 0) {
    fail("it has .npy format version {}.{}, and omc reads 1.0, 2.0 and 3.0", major, minor);
  }
  return HeaderParser(reader.take(major == 1 ? reader.number<uint16_t>() : reader.number<uint32_t>())).run();
}

// Walks the source in its own order, in which the first index runs fastest.
std::string from_fortran_order(std::string_view source, const Shape& shape, size_t width) {
  std::string data(source.size(), '\0');
  std::vector<size_t> strides(shape.size(), width);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  Shape index(shape.size());
  size_t to = 0;
  for (size_t from = 0; from < source.size(); from += width) {
    source.copy(&data[to], width, from);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      to += strides[axis];
      if (++index[axis] < shape[axis]) break;
      to -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return data;
}

}  // namespace

Array parse_npy(std::string_view bytes) {
  if (bytes.starts_with("PK")) fail("it is a zip archive, such as an .npz; save the one array with numpy.save");
  if (!bytes.starts_with(kMagic)) {
    fail("it is {}; write it with numpy.save", bytes.empty() ? "empty" : "no .npy file");
  }
  ByteReader reader(bytes, "its header");
  const Header header = read_header(reader);
  Array array{{dtype_of(*header.descr), *header.shape}};
  const uint64_t size = array.type.bytes();
  if (size != reader.remaining()) {
    fail("{} takes {} bytes, but {} follow the header; {}", to_string(array.type), size, reader.remaining(),
         size > reader.remaining() ? "the file is truncated" : "save one array per file");
  }
  const std::string_view data = reader.take(size);
  const size_t width = bits_of(array.type.dtype) / 8;
  array.data = *header.fortran_order ? from_fortran_order(data, array.type.shape, width) : std::string(data);
  if (header.descr->starts_with('>')) {
    const size_t word = (*header.descr)[1] == 'c' ? width / 2 : width;
    for (size_t at = 0; at < size; at += word) std::reverse(&array.data[at], &array.data[at] + word);
  }
  return array;
}

Array read_npy(const Path& path) {
  const std::string bytes = read_file(path, limits::kNpyBytes);
  return within(quote(path.native()), [&] { return parse_npy(bytes); });
}

TensorType npy_type(const TensorType& type) {
  if (code_of(type.dtype) != nullptr) return {type.dtype, type.shape};
  if (bits_of(type.dtype) == 16) return {DType::Uint16, type.shape};
  return {DType::Uint8, bits_of(type.dtype) == 8 ? type.shape : Shape{static_cast<int64_t>(type.bytes())}};
}

std::string npy_header(const TensorType& type) {
  const TensorType stored = npy_type(type);
  std::vector<std::string> dims;
  for (const int64_t dim : stored.shape) dims.push_back(std::to_string(dim));
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 bits_of(stored.dtype) == 8 ? '|' : '<', code_of(stored.dtype)->text, join(dims, ", "),
                                 dims.size() == 1 ? "," : "");
  std::string header = std::string(kMagic) + '\1' + '\0';
  const size_t before = header.size() + sizeof(uint16_t);
  text.resize(round_up(before + text.size() + 1, kHeaderAlignment) - before, ' ');
  text.back() = '\n';
  append_number(header, static_cast<uint16_t>(text.size()));
  return header + text;
}

}  // namespace omc::replay
