#include "load_flags.h"
#include "support/limits.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::app {
namespace {

// "8|16" or "8". As for atc, a count that is empty or 0 sets no limit.
timing::CoreLimit core_limit(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, '|');
  const auto count = [&](size_t at) -> std::optional<uint32_t> {
    const std::optional<uint64_t> number =
        at < parts.size() && !trim(parts[at]).empty() ? parse_unsigned(trim(parts[at])) : 0;
    if (!number || *number > limits::kBlockDim || parts.size() > 2) {
      fail("expected the numbers of cube and vector cores, as in \"8|16\", or of cube cores alone; found {}",
           quote(text));
    }
    return *number == 0 ? std::nullopt : std::optional(static_cast<uint32_t>(*number));
  };
  return {count(0), count(1)};
}

}  // namespace

void declare_load_flags(Flags& flags, driver::LoadOptions& options) {
  flags.option("soc_version", "CHIP", fmt::format("target chip; default: the input's own, else {}", kDefaultSoc),
               [&options, &flags](const std::string& text) {
                 // atc may know a chip that omc does not.
                 options.soc_version = flags.given("atc") ? text : soc_named(text).name;
               });
  flags.option("input_shape", "SHAPES", "shapes of an ONNX model's inputs, as in \"x:1,3,224,224;mask:1,128\"",
               Flags::store(options.interface.input_shape));
  flags.option("dynamic_batch_size", "SIZES", "gears: batch sizes for the -1 in --input_shape, as in 1,2,8",
               Flags::store(options.interface.dynamic_batch_size));
  flags.option("dynamic_image_size", "SIZES", "gears: heights and widths, as in \"416,416;832,832\"",
               Flags::store(options.interface.dynamic_image_size));
  flags.option("dynamic_dims", "DIMS", "gears: a number for each -1, as in \"1,128;4,256\"",
               Flags::store(options.interface.dynamic_dims));
  flags.option("dims", "SIZES", "sizes of an ONNX model's named dims, as in \"batch:2;past:255\"",
               Flags::store(options.interface.dims));
  flags.option("input_format", "FORMAT", "layout of an ONNX model's inputs, such as NCHW or ND",
               Flags::store(options.interface.input_format));
  flags.option("out_nodes", "OUTPUTS", "outputs to cut an ONNX model or an .om at, as in \"node:0;other:1\"",
               Flags::store(options.interface.out_nodes));
  flags.option("output_type", "TYPE", "dtype of an ONNX model's outputs, such as FP32",
               Flags::store(options.interface.output_type));
  flags.option("annotations", "FILE", "rules that give nodes a stream, a SuperKernel, an alias and so on",
               Flags::store(options.annotations));
  flags.option("op_plugin", "LIB.so", "library of custom operators; may be repeated", Flags::append(options.plugins),
               Flags::Use::Repeated);
  flags.option("plan_cache", "DIR", "keep what plugins declare here, and restore it without them",
               Flags::store(options.plan_cache));
  flags.option("kernel_library", "FILE", "kernels by op signature", Flags::store(options.kernel_library));
  flags.option("aicore_num", "CUBE|VECTOR", "the most cores that a kernel of an ONNX model may take",
               [&options](const std::string& text) { options.core_limit = core_limit(text); });
  flags.option("profile", "CSV", "measured costs: an op_summary or kernel_details file", Flags::store(options.profile));
}

}  // namespace omc::app
