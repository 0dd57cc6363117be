#pragma once

#include <algorithm>
#include <vector>

#include "support/rare.h"

namespace omc {

template <typename T>
void sort_unique(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

template <typename T>
void sort_unique(RareList<T>& items) {
  if (items.size() > 1) sort_unique(items.edit());
}

}  // namespace omc
