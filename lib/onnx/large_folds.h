#pragma once

#include <map>
#include <string>
#include <vector>

#include "onnx/fold.h"
#include "support/distinct_blobs.h"
#include "support/id.h"

// Rearrangements and casts of constants that are too large for a Folder.
//
// Such a fold can make the file larger: a cast may widen, and the transpose of a weight that is also read as it is
// doubles that weight. Only the whole model shows this, with all its gears. So a node is first only *offered* for
// folding: it stays in its graph, and its outputs have their data as well. At the end, choose() says which nodes go.
namespace omc::onnx_import {

// A *content* is bytes that the file would hold once, however many tensors have them.
using ContentId = Id<struct ContentTag>;
using OfferId = Id<struct OfferTag>;

class LargeFolds {
 public:
  // One fold. It stands for all the nodes that do the same to the same contents, in any gear or trip of a loop.
  struct Offer {
    std::vector<ContentId> sources;  // each once. Indices and the like are not among them
    std::vector<ContentId> results;  // one for each output
    bool needed = false;
    bool chosen = false;
  };

  // Nothing if the node cannot be folded. `offered` has an entry for each input: its content if an offered node gives
  // it, and else nothing.
  OfferId offer(const Call& call, const std::vector<ContentId>& offered, const Types& outputs);
  const Offer& operator[](OfferId id) const { return offers_[id]; }
  const Blob& data_of(ContentId id) const { return contents_[id].data; }

  // Each graph says which of its offered nodes it needs, and which constants it reads in any other way.
  void need(OfferId id) { offers_[id].needed = true; }
  void keep(const Blob& data, ContentId offered) { kept_.emplace_back(data, offered); }
  // Sets Offer::chosen. Linear in the offers' inputs.
  void choose();

 private:
  struct Content {
    Blob data;
    uint32_t depth = 0;     // how many offers in a row lead to it; 0 for a constant of the model's
    uint32_t steps = 0;     // how many run in all to compute it
    bool computed = false;  // reading even a part of it may cost as much as those folds
  };
  class Ledger;

  ContentId content_of(const Blob& data, ContentId offered);
  OfferId add_offer(const Call& call, std::vector<ContentId> sources, const Types& outputs);

  IdVector<ContentId, Content> contents_;
  DistinctBlobs constants_;  // those of the model's among the contents
  IdVector<OfferId, Offer> offers_;
  std::map<std::string, OfferId> by_recipe_;
  std::vector<std::pair<Blob, ContentId>> kept_;
};

}  // namespace omc::onnx_import
