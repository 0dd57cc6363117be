#include "support/digest.h"

#include <openssl/evp.h>

#include <array>
#include <stdexcept>

#include "support/text.h"

namespace omc {
namespace {

class Hasher {
 public:
  Hasher() { check(context_ ? EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) : 0); }
  void add(std::string_view bytes) { check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size())); }
  std::string finish() {
    std::array<unsigned char, 32> digest{};
    check(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
    return to_hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
  }

 private:
  static void check(int status) {
    if (status != 1) throw std::runtime_error("OpenSSL cannot compute SHA-256; it may be out of memory");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string sha256(std::string_view bytes) {
  Hasher hasher;
  hasher.add(bytes);
  return hasher.finish();
}

std::string sha256(const Blob& blob) {
  Hasher hasher;
  blob.stream([&](std::string_view chunk) { hasher.add(chunk); });
  return hasher.finish();
}

uint64_t fnv1a(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace omc
