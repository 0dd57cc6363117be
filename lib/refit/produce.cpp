// atc computes in float32 and then rounds once, to the nearest value with ties to even, and keeps subnormals.
#include "refit/produce.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "onnx/numbers.h"

namespace omc::refit {
namespace {

using Sink = std::function<void(std::string_view)>;

// Rows are laid out in bands of about this size, which stay in the processor's cache.
constexpr size_t kBandBytes = 256 << 10;
constexpr size_t kFewestBandRows = 32;

#if defined(__x86_64__)
// Converts the floats eight at a time, and returns how many it has converted.
__attribute__((target("avx,f16c"))) size_t halve_with_f16c(const char* floats, size_t count, char* halves) {
  size_t at = 0;
  for (; at + 8 <= count; at += 8) {
    const __m256 eight = _mm256_loadu_ps(reinterpret_cast<const float*>(floats + 4 * at));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(halves + 2 * at), _mm256_cvtps_ph(eight, _MM_FROUND_TO_NEAREST_INT));
  }
  return at;
}
#endif

// `scratch` holds the result, unless that is `elements` itself.
std::string_view convert(std::string_view elements, DType from, DType to, std::string& scratch) {
  if (from == to) return elements;
  scratch.resize(elements.size() * bits_of(to) / bits_of(from));
  size_t done = 0;
#if defined(__x86_64__)
  if (from == DType::Float32 && to == DType::Float16 && __builtin_cpu_supports("avx2")) {  // AVX2 comes with F16C
    done = halve_with_f16c(elements.data(), elements.size() / 4, scratch.data());
  }
#endif
  const Blob rest(std::string(elements.substr(done * bits_of(from) / 8)));
  const std::string converted = onnx_import::encode(to, onnx_import::decode_reals(from, rest)).read();
  std::copy(converted.begin(), converted.end(), scratch.end() - std::ssize(converted));
  return scratch;
}

// Adding 1 to an exponent of all ones carries into the sign bit. The compiler vectorises a group of a fixed size.
bool are_finite_halves(std::string_view halves) {
  constexpr size_t kGroupBytes = 256;
  const auto carry = [&](size_t at) {
    uint16_t code = 0;
    std::memcpy(&code, halves.data() + at, sizeof code);
    return static_cast<uint16_t>((code & 0x7C00) + 0x0400);
  };
  uint16_t carries = 0;
  size_t at = 0;
  for (; at + kGroupBytes <= halves.size(); at += kGroupBytes) {
    for (size_t k = 0; k < kGroupBytes; k += 2) carries |= carry(at + k);
  }
  for (; at < halves.size(); at += 2) carries |= carry(at);
  return (carries & 0x8000) == 0;
}

std::string_view bytes_of(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

// Computes a recipe, and hands over the elements in the method's dtype and in the order of the ONNX tensor.
class Values {
 public:
  Values(const Method& method, Side side) : method_(method), recipe_(*method.recipe), side_(side) {}

  // Returns what produce() returns.
  bool stream(const Sink& sink) {
    bool finite = true;
    const auto emit = [&](std::string_view elements, DType dtype) {
      const std::string_view converted = convert(elements, dtype, method_.dtype, scratch_);
      finite = finite && (method_.dtype != DType::Float16 || are_finite_halves(converted));
      sink(converted);
    };
    if (recipe_.formula == Formula::Copy) {
      const StoredTensor& tensor = tensor_of(*recipe_.tensor);
      tensor.data.stream([&](std::string_view piece) { emit(piece, tensor.type.dtype); });
    } else if (recipe_.formula == Formula::FoldedWeight) {
      stream_folded_weight([&](std::string_view piece) { emit(piece, DType::Float32); });
    } else {
      emit(bytes_of(per_channel()), DType::Float32);
    }
    return finite;
  }

 private:
  const StoredTensor& tensor_of(const Use& use) const { return *(side_ == Side::Before ? use.before : use.after); }

  std::vector<float> floats(std::string_view elements, DType dtype) {
    const std::string_view bytes = convert(elements, dtype, DType::Float32, scratch_);
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  std::vector<float> floats(const Use& use) { return floats(tensor_of(use).data.read(), use.before->type.dtype); }

  std::vector<float> factors() {
    std::vector<float> k = floats(*recipe_.norm.scale);
    const std::vector<float> variance = floats(*recipe_.norm.variance);
    for (size_t at = 0; at < k.size(); ++at) k[at] /= std::sqrt(variance[at] + recipe_.norm.epsilon);
    return k;
  }

  std::vector<float> per_channel() {
    std::vector<float> k = factors();
    if (recipe_.formula == Formula::NormFactor) return k;
    const std::vector<float> shift = floats(*recipe_.norm.shift);
    const std::vector<float> mean = floats(*recipe_.norm.mean);
    std::vector<float> values = recipe_.tensor != nullptr ? floats(*recipe_.tensor) : std::vector<float>(k.size());
    for (size_t at = 0; at < k.size(); ++at) {
      if (recipe_.formula == Formula::NormOffset) {
        values[at] = shift[at] / k[at] - mean[at];
      } else if (method_.scales_bias_first) {
        values[at] = values[at] * k[at] + (shift[at] - mean[at] * k[at]);
      } else {
        values[at] = (values[at] - mean[at]) * k[at] + shift[at];
      }
    }
    return values;
  }

  void stream_folded_weight(const Sink& sink) {
    const std::vector<float> k = factors();
    const StoredTensor& weight = tensor_of(*recipe_.tensor);
    const uint64_t elements = weight.type.elements();
    const uint64_t per_group = k.size() / recipe_.channels.groups;
    const uint64_t group_elements = elements / recipe_.channels.groups;
    // This many elements in a row belong to one output channel.
    const uint64_t run = elements / weight.type.shape[0] / (recipe_.channels.axis == 0 ? 1 : per_group);
    uint64_t position = 0;
    weight.data.stream([&](std::string_view piece) {
      std::vector<float> values = floats(piece, weight.type.dtype);
      for (size_t at = 0; at < values.size();) {
        const float factor = k[position / group_elements * per_group + position / run % per_group];
        const size_t end = std::min(values.size(), at + run - position % run);
        for (position += end - at; at < end; ++at) values[at] *= factor;
      }
      sink(bytes_of(values));
    });
  }

  const Method& method_;
  const Recipe& recipe_;
  Side side_;
  std::string scratch_;
};

// Takes the elements of a constant in order and in pieces of any size, and puts them in their places.
class Placer {
 public:
  Placer(const Method& method, std::string& stored)
      : layout_(method.layout), width_(bits_of(method.dtype) / 8), stored_(stored) {
    if (stored.capacity() < method.bytes) std::string().swap(stored);  // growing would hold both buffers at once
    stored.resize(method.bytes);
    const bool padded = method.recipe->pattern().elements() * width_ < method.bytes;
    if (padded) std::fill(stored.begin(), stored.end(), '\0');
  }

  void take(std::string_view piece) {
    if (!layout_) {
      std::memcpy(&stored_[done_], piece.data(), piece.size());
      done_ += piece.size();
      return;
    }
    const size_t row_bytes = layout_->row_elements() * width_;
    const size_t band_bytes = std::max(kFewestBandRows, kBandBytes / row_bytes) * row_bytes;
    while (!piece.empty()) {
      const size_t wanted = std::min(band_bytes, layout_->rows * row_bytes - done_);
      const size_t taken = std::min(piece.size(), wanted - band_.size());
      band_.append(piece.substr(0, taken));
      piece.remove_prefix(taken);
      if (band_.size() < wanted) return;
      layout_->place(band_, width_, done_ / row_bytes, stored_.data());
      done_ += band_.size();
      band_.clear();
    }
  }

 private:
  const std::optional<BlockedLayout>& layout_;
  size_t width_;
  std::string& stored_;
  std::string band_;
  size_t done_ = 0;  // bytes placed
};

}  // namespace

bool produce(const Method& method, Side side, std::string& bytes) {
  Values values(method, side);
  if (method.transpositions.empty()) {
    Placer placer(method, bytes);
    return values.stream([&](std::string_view piece) { placer.take(piece); });
  }
  const size_t width = bits_of(method.dtype) / 8;
  std::string().swap(bytes);
  std::string whole;
  whole.reserve(method.recipe->pattern().elements() * width);
  const bool finite = values.stream([&](std::string_view piece) { whole += piece; });
  for (const Transposition& step : method.transpositions) step.apply(whole, width).swap(whole);
  Placer(method, bytes).take(whole);
  return finite;
}

}  // namespace omc::refit
