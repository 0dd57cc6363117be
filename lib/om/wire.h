#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "om_graph.pb.h"
#include "support/blob.h"
#include "tensor/attribute.h"

// Protobuf helpers shared by the readers and writers of lib/om. Heavy: include it only there.
namespace omc::om {

using AttrEntries = google::protobuf::RepeatedPtrField<pb::AttrEntry>;

// Replaces the message's content, or throws an Error that says that `what` is damaged.
void parse(google::protobuf::MessageLite& message, std::string_view bytes, std::string_view what);
template <typename Message>
Message parsed(std::string_view bytes, std::string_view what) {
  Message message;
  parse(message, bytes, what);
  return message;
}
// Parses all but the repeated bytes field `number`, and returns that field's values uncopied.
std::vector<std::string_view> parse_around(google::protobuf::MessageLite& message, int number, std::string_view bytes,
                                           std::string_view what);
// Throws an Error if a message of this size is too large for protobuf.
void check_message_size(uint64_t size);
// A partition that holds one message.
std::string read_message(const Blob& partition);

// One message from pieces that each hold whole fields: messages that follow one another parse as their merger. Throws
// an Error if it is too large for protobuf.
Blob message_of(std::vector<Blob> pieces);

AttrValue decode_attr(const pb::AttrDef& def);
Attrs decode_attrs(const AttrEntries& entries);
// The last one of that name, as in a map; null if there is none.
const pb::AttrDef* find_entry(const AttrEntries& entries, std::string_view name);
// The same, but an absent one reads as 0, false or empty.
const pb::AttrDef& entry_or_empty(const AttrEntries& entries, std::string_view name);

// Undoes attribute compression, in which keys and string values are positions in tables of the first model.
class AttrDictionary {
 public:
  // Moves the tables, if there are any, out of a model's attributes.
  void take_from(AttrEntries& model_attrs);
  // Returns false if an attribute is not in the tables; it is then left as it was.
  bool expand(pb::OpDef& op, size_t depth = 0) const;

 private:
  bool expand(AttrEntries& entries, size_t depth) const;
  bool expand_entry(pb::AttrEntry& entry) const;
  bool expand_nested(pb::AttrDef& def, size_t depth) const;
  bool expand_graph(std::string& bytes, size_t depth) const;

  bool in_force_ = false;
  pb::ListValue names_;
  pb::ListValue values_;
  pb::ListValue is_string_;
};

}  // namespace omc::om
