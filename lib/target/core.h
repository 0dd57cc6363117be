#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace omc {

// What a task runs on. None is for tasks that hold no core, such as copies.
enum class Core : uint8_t { Aic, Aiv, Mix, AiCpu, None };

std::string_view name_of(Core core);
// Takes the names of the real kinds: aic, aiv, mix, aicpu.
std::optional<Core> parse_core(std::string_view name);

}  // namespace omc
