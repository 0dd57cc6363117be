#include "support/wire_writer.h"

#include <cstring>

namespace omc::wire {

void Writer::grow(size_t count) {
  const size_t used = size();
  buffer_.resize(2 * used + count);
  end_ = buffer_.data() + used;
}

// One byte before `start` is free, so the content moves up to make room for the others.
void Writer::put_long_size_before(size_t start) {
  const size_t content = size() - start;
  const size_t more = google::protobuf::io::CodedOutputStream::VarintSize64(content) - 1;
  end_ = room_for(more) + more;
  std::memmove(&buffer_[start + more], &buffer_[start], content);
  put(&buffer_[start - 1], content);
}

}  // namespace omc::wire
