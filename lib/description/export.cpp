#include "description/export.h"

#include <algorithm>
#include <set>

#include "description/attrs_json.h"
#include "description/elements.h"
#include "description/fields.h"
#include "description/gears_json.h"
#include "description/launches_json.h"
#include "graph/branches.h"
#include "graph/gears.h"
#include "graph/opaque.h"
#include "om/file.h"
#include "om/weight_files.h"
#include "support/digest.h"
#include "support/distinct_blobs.h"
#include "support/joined.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::description {
namespace {

using graph::Node;
using graph::TensorId;
using json::Layout;

// Up to here a constant is written as `values`.
constexpr uint64_t kMostInlineElements = 32;

class Exporter {
 public:
  Exporter(const graph::Graph& graph, const Path& folder, Outputs& outputs)
      : graph_(graph), nesting_(graph), is_constant_(graph.tensors.size()), folder_(folder), outputs_(outputs) {}

  std::string write() && {
    out_.begin_object().field("omc_graph", 1).field("name", graph_.name);
    // A chip that omc does not know is named by the linked models alone.
    if (graph_.opaque_file || graph_.stated_chip.empty() || find_soc(graph_.stated_chip))
      out_.field("soc_version", graph_.soc_version);
    if (graph_.opaque_file) out_.field("opaque", store_model(*graph_.opaque_file, "opaque"));
    if (graph_.cann_version) out_.field("cann_version", name_of(*graph_.cann_version));
    if (graph_.gears) {
      write_geared_inputs(out_, graph_);
    } else {
      write_tensors("inputs", graph_.inputs);
    }
    if (!graph_.constants.empty()) write_constants();
    if (!graph_.kernels.empty()) write_kernels();
    if (!graph_.super_kernels.empty()) write_scopes();
    if (graph_.gears) {
      write_branches(graph_.nodes[nesting_.choice_of(graph::BranchId(0))]);
    } else {
      out_.key("nodes").begin_array();
      for (const Node& node : graph_.nodes) {
        if (!node.branch) write_node(node);
      }
      out_.end();
    }
    write_names("outputs", graph_.outputs);
    return out_.end().take();
  }

 private:
  bool is_source(const Path& path) const {
    std::error_code absent;
    return std::any_of(graph_.files_read.begin(), graph_.files_read.end(),
                       [&](const Path& source) { return std::filesystem::equivalent(source, path, absent); });
  }

  // Inside a gear, its own names go without its prefix.
  std::string_view local(std::string_view name) const {
    return name.substr(name.starts_with(prefix_) ? prefix_.size() : 0);
  }
  std::string_view local(TensorId id) const {
    return is_constant_[id] ? graph_.tensors[id].name : local(graph_.tensors[id].name);
  }

  void begin_tensor(TensorId id) {
    out_.begin_object(Layout::Inline).field("name", local(id));
    write_type_fields(out_, graph_.tensors[id].type);
  }

  void write_tensors(std::string_view key, const std::vector<TensorId>& ids) {
    out_.key(key).begin_array();
    for (const TensorId id : ids) {
      begin_tensor(id);
      out_.end();
    }
    out_.end();
  }

  void write_names(std::string_view key, std::span<const TensorId> ids) {
    out_.key(key).begin_array(Layout::Inline);
    for (const TensorId id : ids) out_.value(id ? local(id) : "");
    out_.end();
  }

  // How a constant is written into the description itself. Nothing if it goes into the file of weights.
  std::optional<std::pair<std::string_view, std::string>> inline_form(const graph::Constant& constant) const {
    const TensorType& type = graph_.tensors[constant.tensor].type;
    const bool is_small = type.elements() <= kMostInlineElements;
    if (auto values = is_small ? values_text(constant.data.read(), type) : std::nullopt) return {{"values", *values}};
    if (auto fill = fill_text(constant.data, type.dtype)) return {{"fill", *fill}};
    return std::nullopt;
  }

  // Weights that the chip cannot hold may still be exported, to cut the model up. But a few nodes of an ONNX model can
  // also make up weights that would only fill the disk.
  void refuse_made_up_weights(uint64_t bytes) const {
    const Soc& soc = closest_soc(graph_.soc_version);
    if (bytes <= soc.memory_bytes) return;
    uint64_t read = 0;
    for (const Path& path : graph_.files_read) read += Blob::whole_file(path).size();
    if (bytes <= read) return;
    fail("{}: the weights do not fit the {} of memory of the {}: they take {}, though the model's files have only {}",
         printable(graph_.files_read.front().native()), byte_size(soc.memory_bytes), soc.name, byte_size(bytes),
         byte_size(read));
  }

  void write_constants() {
    // The source may keep its own weights here, in another layout.
    std::string file = "weights.bin";
    for (int number = 2; is_source(folder_ / file); ++number) file = fmt::format("weights-{}.bin", number);
    std::vector<Blob> weights;
    DistinctBlobs written;
    uint64_t end = 0;
    out_.key("constants").begin_array();
    for (const graph::Constant& constant : graph_.constants) {
      is_constant_[constant.tensor] = true;
      begin_tensor(constant.tensor);
      if (const auto form = inline_form(constant)) {
        out_.key(form->first).raw(form->second);
      } else {
        // One weight may have many names, such as one for each trip of a loop.
        const uint64_t offset = written.find_or_add(constant.data, end);
        out_.field("file", file).field("offset", offset);
        if (offset == end) end += weights.emplace_back(constant.data).size();
      }
      out_.end();
    }
    out_.end();
    refuse_made_up_weights(end);
    if (!weights.empty()) outputs_.open(folder_ / file).write(joined(std::move(weights)));
  }

  // Named after its content, so that it can replace nothing but itself.
  std::string store(const Blob& content, std::string_view folder, std::string_view suffix) {
    std::string name = fmt::format("{}/{}{}", folder, sha256(content).substr(0, 16), suffix);
    // An earlier export may have put it there, and it may be an input of this one.
    std::error_code absent;
    const auto is_there = [&] {
      return std::filesystem::is_regular_file(folder_ / name, absent) && Blob::whole_file(folder_ / name) == content;
    };
    if (stored_.insert(name).second && !is_there()) {
      OutputFile& file = outputs_.open(folder_ / name);
      file.write(content);
      file.close();
    }
    return name;
  }

  // An .om takes its external weights along. Several may share one.
  std::string store_model(const Path& path, std::string_view folder) {
    std::string name = store(Blob::whole_file(path), folder, ".om");
    om::Model model = std::move(om::read_om(path).models.front());
    std::erase_if(model.weights, [&](const om::WeightPiece& piece) {
      return !stored_.insert(fmt::format("{}/{}", folder, piece.file)).second;
    });
    om::write_weight_files(model, folder_ / name, outputs_);
    return name;
  }

  void write_kernels() {
    out_.key("kernels").begin_object();
    for (const auto& [name, kernel] : graph_.kernels) {
      out_.key(name).begin_object();
      if (kernel.binary) out_.field("binary", store(*kernel.binary, "kernels", ".o"));
      if (kernel.symbol != name) out_.field("symbol", kernel.symbol);
      if (!kernel.magic.empty()) out_.field("magic", kernel.magic);
      if (kernel.source) out_.field("source", store(Blob::whole_file(*kernel.source), "kernels", ".cpp"));
      if (!kernel.fingerprint.empty()) out_.field("fingerprint", kernel.fingerprint);
      if (!kernel.first_entry.empty()) out_.field("first_entry", kernel.first_entry);
      if (kernel.max_tiling != 0) out_.field("max_tiling", kernel.max_tiling);
      out_.end();
    }
    out_.end();
  }

  void write_scopes() {
    out_.key("super_kernels").begin_object();
    for (const auto& [name, scope] : graph_.super_kernels) {
      out_.key(name).begin_object();
      out_.field("options", scope.options).field("path", scope.aclgraph ? "aclgraph" : "ge");
      if (!scope.fingerprint.empty()) out_.field("fingerprint", scope.fingerprint);
      if (!scope.piece_of.empty()) out_.field("piece_of", scope.piece_of).field("split_reason", scope.split_reason);
      out_.end();
    }
    out_.end();
  }

  void write_pairs(std::string_view key, const std::vector<graph::PortPair>& pairs) {
    if (pairs.empty()) return;
    out_.key(key).begin_array();
    for (const graph::PortPair pair : pairs) out_.value(std::vector{pair.output, pair.input});
    out_.end();
  }

  // The branches of a choice, or the gears. Each node keeps a line of its own.
  void write_branches(const Node& choice) {
    const bool are_gears = graph_.gears && !choice.branch;
    out_.key(are_gears ? "gears" : "branches").begin_array(Layout::Lines);
    for (size_t at = 0; at < choice.branches.size(); ++at) {
      out_.begin_object(Layout::Lines);
      if (are_gears) {
        prefix_ = graph::gear_prefix(at);
        out_.field("dims", graph_.gears->values[at]);
      }
      out_.key("nodes").begin_array(Layout::Lines);
      for (const graph::NodeId id : nesting_.nodes_in(choice.branches[at])) {
        if (!graph::is_gear_view(graph_, graph_.nodes[id])) write_node(graph_.nodes[id]);
      }
      out_.end();
      write_names("outputs", graph::results_of(choice, at));
      out_.end();
    }
    if (are_gears) prefix_.clear();
    out_.end();
  }

  void write_node(const Node& node) {
    out_.begin_object(node.chooses() ? Layout::Lines : Layout::Inline);
    out_.field("name", local(node.name)).field("op", node.op);
    write_names("inputs", std::span(node.inputs).first(node.chooses() ? 1 : node.inputs.size()));
    write_tensors("outputs", node.outputs);
    if (node.model) out_.field("model", store_model(*node.model, "models"));
    if (node.opaque) out_.field("opaque", node.opaque->op.name);
    if (node.copy) out_.field("copy", true);
    if (!node.attrs.empty()) write_attrs(out_.key("attrs"), node.attrs);
    if (!node.after.empty()) {
      out_.key("after").begin_array();
      for (const graph::NodeId before : node.after) out_.value(local(graph_.nodes[before].name));
      out_.end();
    }
    if (!node.stream.empty()) out_.field("stream", node.stream);
    if (node.view) out_.field("view", true);
    if (node.view_offset != 0) out_.field("view_offset", node.view_offset);
    write_pairs("in_place", node.in_place);
    write_pairs("alias", node.alias);
    if (!node.workspaces.empty()) out_.field("workspaces", node.workspaces);
    if (!node.fills.empty()) write_fills(out_.key("fills"), node.fills);
    write_call_fields(out_, node.call);
    if (!node.super_kernel.empty()) out_.field("super_kernel", node.super_kernel);
    if (const std::optional<graph::EarlyStart>& early = node.early_start) {
      out_.key("early_start").begin_object().field("sets", early->sets).field("waits", early->waits);
      out_.field("overlaps", early->overlaps).end();
    }
    if (!node.fusable) out_.field("fusable", false);
    if (!node.attached_streams.empty()) out_.field("attached_streams", node.attached_streams);
    if (!node.launches.empty()) write_launches(out_.key("launches"), node.launches);
    if (!node.sources.empty()) out_.field("sources", node.sources);
    if (!node.module_path.empty()) out_.field("module_path", node.module_path);
    if (node.chooses()) write_branches(node);
    out_.end();
  }

  const graph::Graph& graph_;
  const graph::Nesting nesting_;
  IdVector<TensorId, bool> is_constant_;
  std::string prefix_;  // of the gear that is being written
  const Path& folder_;
  Outputs& outputs_;
  json::Writer out_;
  std::set<std::string> stored_;
};

}  // namespace

Path export_graph(const graph::Graph& graph, const Path& folder, Outputs& outputs) {
  // It appears last, so a description never names a file that is not there yet.
  Path description = folder / "graph.json";
  outputs.add(description, Exporter(graph, folder, outputs).write());
  return description;
}

}  // namespace omc::description
