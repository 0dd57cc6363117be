#include "om/kernel_binary.h"

#include <gelf.h>

#include <map>
#include <memory>

#include "support/bytes.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr uint16_t kAscendMachine = 0x1029;

// A newer binary describes each function in a section of this name and the function's. It holds records, each with a
// 16-bit type and a 16-bit length.
constexpr std::string_view kFactsPrefix = ".ascend.meta.";
enum RecordType : uint16_t { kKind = 1, kCrossCoreSync = 2, kRatio = 3, kTilingKey = 14 };

// Nothing for the kind 1, a whole AI core, which is what every kernel gets on a chip that has such cores.
std::optional<Core> core_of_kind(uint32_t kind) {
  if (kind == 2 || kind == 6) return Core::Aic;
  if (kind == 3 || kind == 7) return Core::Aiv;
  if (kind == 4 || kind == 5) return Core::Mix;
  return std::nullopt;
}

Ratio read_ratio(ByteReader& value) {
  const auto cube = value.number<uint16_t>();
  return parse_ratio(fmt::format("{}:{}", cube, value.number<uint16_t>())).value_or(Ratio());
}

void read_facts(std::string_view bytes, BinaryEntry& entry) {
  constexpr size_t kHeadBytes = 4;
  for (ByteReader records(bytes, "a section .ascend.meta"); records.remaining() >= kHeadBytes;) {
    const auto type = records.number<uint16_t>();
    ByteReader value(records.take(records.number<uint16_t>()), "a record of .ascend.meta");
    if (type == kKind) entry.core = core_of_kind(value.number<uint32_t>());
    if (type == kRatio) entry.ratio = read_ratio(value);
    if (type == kCrossCoreSync) entry.synchronises = value.number<uint32_t>() != 0;
    // A flag byte, three spare bytes and the key, which counts only if the flag is 0.
    if (type == kTilingKey && value.take(4).front() == '\0') entry.key = value.number<uint64_t>();
  }
}

void check_header(Elf* elf) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr) fail("it is no ELF file");
  if (header.e_machine == EM_AARCH64) fail("it is code for an Arm CPU, such as the host or the AI CPU");
  if (header.e_machine != kAscendMachine) {
    fail("its ELF machine is {:#x}, and that of the AI cores is {:#x}", header.e_machine, kAscendMachine);
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
    fail("it is no 64-bit, little-endian ELF file");
  }
}

std::string_view string_at(Elf* elf, size_t table, size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text != nullptr ? text : "";
}

void add_functions(Elf* elf, Elf_Data* symbols, size_t names, std::vector<std::string_view>& functions) {
  GElf_Sym symbol;
  for (int at = 0; gelf_getsym(symbols, at, &symbol) != nullptr; ++at) {
    const bool is_entry = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL &&
                          GELF_ST_VISIBILITY(symbol.st_other) != STV_HIDDEN && symbol.st_shndx != SHN_UNDEF;
    if (is_entry) functions.push_back(string_at(elf, names, symbol.st_name));
  }
}

}  // namespace

BinaryEntry entry_named(std::string_view symbol) {
  for (const std::string_view suffix : {"_mix_aic", "_mix_aiv"}) {
    if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
  }
  return {std::string(symbol), parse_unsigned(symbol.substr(symbol.rfind('_') + 1)).value_or(0)};
}

std::vector<BinaryEntry> read_entries(const Blob& binary) {
  [[maybe_unused]] static const unsigned initialised = elf_version(EV_CURRENT);
  std::string bytes = binary.read();
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(bytes.data(), bytes.size()), elf_end);
  check_header(elf.get());

  size_t section_names = 0;
  elf_getshdrstrndx(elf.get(), &section_names);
  std::vector<std::string_view> functions;
  std::map<std::string_view, std::string_view> facts;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    Elf_Data* data = elf_getdata(section, nullptr);
    if (gelf_getshdr(section, &header) == nullptr || data == nullptr || data->d_buf == nullptr) continue;
    if (header.sh_type == SHT_SYMTAB) add_functions(elf.get(), data, header.sh_link, functions);
    const std::string_view name = string_at(elf.get(), section_names, header.sh_name);
    if (name.starts_with(kFactsPrefix)) {
      facts[name.substr(kFactsPrefix.size())] = {static_cast<const char*>(data->d_buf), data->d_size};
    }
  }
  if (functions.empty()) fail("it has no symbol table with a global function; it may be stripped or cut short");

  std::vector<BinaryEntry> entries;
  for (const std::string_view function : functions)
    read_facts(facts[function], entries.emplace_back(entry_named(function)));
  return entries;
}

std::optional<BinaryEntry> find_function(const Blob& binary, std::string_view symbol) try {
  const std::string name = entry_named(symbol).name;
  std::optional<BinaryEntry> found;
  for (BinaryEntry& entry : read_entries(binary)) {
    // Of the two halves of a mix kernel, one may have no facts.
    if (entry.name == name && !(found && found->core)) found = std::move(entry);
  }
  return found;
} catch (const Error&) {
  return std::nullopt;  // verify::check_binaries() says what is wrong with it
}

}  // namespace omc::om
