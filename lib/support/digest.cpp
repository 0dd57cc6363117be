#include "support/digest.h"

#include <openssl/evp.h>

#include <array>
#include <stdexcept>

#include "support/text.h"

namespace omc {
namespace {

// Of all the bytes that `stream` hands to its sink.
std::string sha256_of_stream(const std::function<void(const Blob::Sink&)>& stream) {
  const auto check = [](int status) {
    if (status != 1) throw std::runtime_error("OpenSSL cannot compute SHA-256; it may be out of memory");
  };
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(context ? EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) : 0);
  stream([&](std::string_view bytes) { check(EVP_DigestUpdate(context.get(), bytes.data(), bytes.size())); });
  std::array<unsigned char, 32> digest{};
  check(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr));
  return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace

std::string sha256(std::string_view bytes) {
  return sha256_of_stream([&](const Blob::Sink& sink) { sink(bytes); });
}

std::string sha256(const Blob& blob) {
  return sha256_of_stream([&](const Blob::Sink& sink) { blob.stream(sink); });
}

uint64_t fnv1a(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace omc
