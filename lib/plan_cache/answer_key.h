#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "plugin/plugins.h"

// Most answers of an operator hold for every node of one signature, and their key is that signature. But an operator
// may also read details of its node, such as the values of a constant. Which detail it reads next follows from what it
// has read so far. So under the signature stands the first detail that it read; under the signature and that detail's
// value stands the second; and under the last such key stands the answer.
namespace omc::plan_cache {

// What to add to a key for this detail of the node.
std::string key_part(const plugin::Query& query, plugin::Detail detail);

// Returns the key of the answer. `note(key, detail)` is told what is read next under each key on the way.
template <typename Note>
std::string lay_key(std::string key, const plugin::Query& query, const plugin::Details& read, const Note& note) {
  for (const plugin::Detail detail : read) {
    note(key, detail);
    key += key_part(query, detail);
  }
  return key;
}

// Returns the key under which the answer must be, and adds the details on the way to `read`. `next(key)` gives what
// was noted under a key, if anything.
template <typename Next>
std::string follow_key(std::string key, const plugin::Query& query, plugin::Details& read, const Next& next) {
  while (const std::optional<plugin::Detail> detail = next(key)) {
    read.push_back(*detail);
    key += key_part(query, *detail);
  }
  return key;
}

// The answers that have been given in this run.
template <typename T>
class KnownAnswers {
 public:
  // `signature` is that of the query, as text. `ask()` gives a plugin::Answer<T>, and runs only if none is known.
  template <typename Ask>
  const T& find_or_ask(const std::string& signature, const plugin::Query& query, const Ask& ask) {
    plugin::Details read;
    const auto known = answers_.find(follow_key(signature, query, read, [&](const std::string& key) {
      const auto found = read_next_.find(key);
      return found == read_next_.end() ? std::nullopt : std::optional(found->second);
    }));
    if (known != answers_.end()) return known->second;
    plugin::Answer<T> answer = ask();
    const auto note = [&](const std::string& key, plugin::Detail detail) { read_next_[key] = detail; };
    return answers_[lay_key(signature, query, answer.read, note)] = std::move(answer.value);
  }

 private:
  std::map<std::string, plugin::Detail> read_next_;
  std::map<std::string, T> answers_;
};

}  // namespace omc::plan_cache
