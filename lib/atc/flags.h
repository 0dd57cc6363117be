#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What omc knows of atc's flags. docs/from-atc.md lists them for users.
namespace omc::atc {

// By name, without the dashes.
using FlagValues = std::map<std::string, std::string, std::less<>>;

// What a flag means for a model that omc cuts into pieces. atc gets every flag with a model that goes to it whole.
enum class Role : uint8_t {
  Steers,    // it steers atc's kernel compiler, so each piece gets it. Without atc it is ignored
  Uncut,     // it asks for what omc cannot read or link, so the model goes to atc whole. Without atc it is refused
  Shared,    // omc has a flag of the same meaning, and each piece gets it too
  Consumed,  // omc has a flag of the same meaning, which does all that is needed
};

// How a flag's value bears on atc's result, and so on the cache.
enum class Value : uint8_t {
  Setting,
  Input,     // it names a file or a folder that atc reads
  Sideline,  // it only decides what atc logs, or where it keeps its reports and temporary files
};

struct Flag {
  std::string_view name;
  Role role;
  Value value = Value::Setting;
  std::string_view refusal;   // of an Uncut flag: why omc cannot do it alone
  std::string_view harmless;  // of an Uncut flag: the value that asks for nothing
};

// All but --help and --display_model_info, which omc answers itself.
const std::vector<Flag>& known_flags();
// Null for a flag that omc does not know.
const Flag* find_flag(std::string_view name);

// The first flag that sends the model to atc whole, as `--name=value`.
std::optional<std::string> uncut_flag(const FlagValues& flags);
// Those that atc gets with each piece.
FlagValues flags_for_pieces(FlagValues flags);

}  // namespace omc::atc
