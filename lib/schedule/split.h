#pragma once

#include <cstdint>

#include "program/plan.h"
#include "schedule/schedule.h"

namespace omc::schedule {

constexpr uint32_t kNoQueueLimit = UINT32_MAX;

// The task list, with no stream holding more than `queue_limit` entries and an event id for each pair. Streams are
// numbered parallel, labelled, attached, then split. Fails if the limit has no room for some launch.
program::TaskList split_streams(const Problem& problem, const Schedule& schedule, uint32_t queue_limit);

}  // namespace omc::schedule
