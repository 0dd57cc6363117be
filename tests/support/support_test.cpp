#include <catch2/catch.hpp>

#include "helpers.h"
#include "support/digest.h"
#include "support/id.h"
#include "support/json.h"
#include "support/json_writer.h"
#include "support/name_index.h"
#include "support/output.h"
#include "support/parallel.h"
#include "support/random.h"
#include "support/rare.h"
#include "support/text.h"

namespace omc {
namespace {

using Catch::Contains;

std::string json_error(const std::string& text) {
  return test::error_of([&] { json::Document(text, "f.json").root().at("a").as_unsigned(9); });
}

TEST_CASE("JSON errors give line, column and cause") {
  CHECK(json_error("\xEF\xBB\xBF{\r\n\"a\": 4.0}") == "no error");
  CHECK(json_error("{\n\"a\": 10\n}") == "f.json:2:7: 'a': expected an integer from 0 to 9, found 10");
  CHECK(json_error("{\"a\": 1,\n \"a\": 2}") == "f.json:2:7: 'a': duplicate key; keep one");
  CHECK(json_error("{\"b\": 1}") == "f.json:1:1: the key 'a' is missing");
  CHECK_THAT(json_error("{\"a\": 1,\n}"), Contains("f.json:2:1: not valid JSON"));
  CHECK_THAT(json_error(""), Contains("f.json:1:1: not valid JSON"));
  CHECK_THAT(json_error(std::string(1000, '[')), Contains("nest more than 64 deep"));
  CHECK(json_error("{\"b\": \"\\n\\n\",\n\"a\": -1}").starts_with("f.json:2:7: "));
  CHECK_THAT(json_error("{\"a\": [1,"), Contains("it ends too early"));
  CHECK_THAT(json_error("{\"a\": 1e999}"), Contains("a number is too large"));
  CHECK_THAT(json_error("{\"a\": 9e308}"), Contains("a number is too large"));
  CHECK_THAT(json_error("{\"a\": \"\xE9\"}"), Contains("is not UTF-8"));
  CHECK_THAT(json_error("{\"\\udc00\": 1}"), Contains("is not UTF-8"));
  CHECK_THAT(json_error("\xFF\xFE{"), Contains("UTF-16"));
  CHECK_THAT(json_error(std::string("{\"a\": 1}\0x", 10)), Contains("more text follows"));
}

TEST_CASE("JSON numbers and strings are read exactly") {
  const json::Document document(R"({"most": 18446744073709551615, "least": -9223372036854775808, "zero": -0,
    "beyond": 18446744073709551616, "tiny": 1e-999, "hard": 2.2250738585072011e-308, "t\u00e9xt": "\ud83d\ude00\u0000\t"})",
                                "");
  const json::Value root = document.root();
  CHECK(root.at("most").as_unsigned() == UINT64_MAX);
  CHECK(root.at("least").as_int() == INT64_MIN);
  CHECK(root.at("zero").kind() == json::Kind::Unsigned);
  CHECK(root.at("beyond").as_double() == 0x1p64);
  CHECK(root.at("tiny").as_double() == 0);
  CHECK(root.at("hard").as_double() == 2.2250738585072011e-308);
  CHECK(root.at("t\xC3\xA9xt").as_string() == std::string_view("\xF0\x9F\x98\x80\0\t", 6));
}

TEST_CASE("written JSON has one element per line and reads back") {
  json::Writer writer;
  writer.begin_object().field("n", 2.0).key("rows").begin_array();
  writer.begin_object().field("name", "a\"\n\xFF").field("shape", std::vector{1, 2}).end().value(true).end().end();
  const std::string text = writer.take();
  CHECK(text ==
        "{\n  \"n\": 2.0,\n  \"rows\": [\n    {\"name\": \"a\\\"\\n\xEF\xBF\xBD\", \"shape\": [1, 2]},\n    true\n  "
        "]\n}\n");
  CHECK(json::Document(text, "").root().at("rows").elements().size() == 2);
}

TEST_CASE("a name index keeps the first id of each name, however far it grows") {
  using NameId = Id<struct NameTag>;
  std::vector<std::string> names;
  for (int at = 0; at < 500; ++at) names.push_back(std::to_string(at));
  NameIndex<NameId> index(0);
  for (size_t at = 0; at < names.size(); ++at) {
    REQUIRE(!index.find(names[at]));
    index.add(names[at], NameId(at));
  }
  CHECK_FALSE(index.has_repeats());
  for (const std::string& name : names) index.add(name, NameId(999));
  CHECK(index.has_repeats());
  for (size_t at = 0; at < names.size(); ++at) REQUIRE(index.find(names[at]) == NameId(at));
}

TEST_CASE("a rare text is a value of its own") {
  RareText text = "a";
  const RareText copy = text;
  text = "";
  CHECK((text.empty() && text == RareText() && text.get().empty()));
  CHECK((copy == "a" && copy != text && copy.size() == 1));
}

TEST_CASE("two halves cover every position once") {
  for (const size_t count : {0, 1, 7}) {
    std::vector<int> visits(count);
    run_on_halves(count, [&](size_t begin, size_t end) {
      for (size_t at = begin; at < end; ++at) ++visits[at];
    });
    CHECK(visits == std::vector<int>(count, 1));
  }
}

TEST_CASE("control characters never reach a terminal") {
  CHECK(printable("a\x1b[2J\xC2\x9B\xC3\xA9") == "a\\x1b[2J\\u009b\xC3\xA9");
}

TEST_CASE("blobs of every kind compare by content") {
  const test::TempDir folder;
  const Blob pattern = Blob::repeated("abc", 600'000).slice(1, 599'998);
  const std::string bytes = pattern.read();
  CHECK(bytes.substr(299'999, 4) == "abca");
  CHECK(Blob::in_file(folder.write("w", "--" + bytes), 2, bytes.size()) == pattern);
  CHECK_FALSE(Blob(bytes.substr(0, bytes.size() - 1) + "x") == pattern);
  CHECK_THAT(test::error_of([&] { Blob::in_file(folder / "w", 3, bytes.size()); }), Contains("too short"));
  CHECK(Blob::repeated("ab", uint64_t{1} << 50) == Blob::repeated("abab", uint64_t{1} << 50));
  CHECK_FALSE(Blob::repeated("aba", 99) == Blob::repeated("abaab", 99));  // they agree for six bytes
  CHECK(sha256(Blob::repeated("abc", 3)) == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("the portable logarithm is close to the true one, and gives exponential numbers") {
  for (uint64_t number = 1; number < UINT64_MAX / 2; number += number / 7 + 1)
    CHECK(binary_log(number) == Approx(std::log2(number)).margin(0.008));
  Random random(1);
  double sum = 0;
  for (int draw = 0; draw < 10'000; ++draw) sum += random.exponential();
  CHECK(sum == Approx(10'000).epsilon(0.03));
}

TEST_CASE("outputs appear only on commit") {
  const test::TempDir folder;
  folder.write("old", "good");
  {
    Outputs outputs;
    outputs.add(folder / "old", "bad");
    outputs.add(folder / "a/b/new", "bad");
  }
  CHECK(read_file(folder / "old", 99) == "good");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);

  std::filesystem::create_symlink("old", folder / "link");
  write_file(folder / "link", "better");
  CHECK(read_file(folder / "old", 99) == "better");
  CHECK_THAT(test::error_of([&] { write_file(folder.path(), ""); }), Contains("it is a folder"));
}

}  // namespace
}  // namespace omc
