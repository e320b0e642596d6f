#include "isolation/network/name_table.h"

#include <arpa/nameser.h>
#include <resolv.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace retrial {
namespace {

// 198.18.0.0/16, from the block that is reserved for benchmarks.
constexpr uint32_t kFirstSyntheticAddress = 0xC612'0001;
constexpr uint32_t kSyntheticAddressCount = 0xFFFE;

void AppendBigEndian16(std::string& message, std::initializer_list<uint16_t> words) {
  for (const uint16_t word : words) {
    message += static_cast<char>(word >> 8);
    message += static_cast<char>(word);
  }
}

}  // namespace

bool IsSyntheticAddress(const IpAddress& address) {
  return address >= IpAddress::FromV4(kFirstSyntheticAddress) &&
         address < IpAddress::FromV4(kFirstSyntheticAddress + kSyntheticAddressCount);
}

NameTable::NameTable(std::string_view hosts_file, const std::string& local_host_name)
    : local_host_name_(ToLower(local_host_name)) {
  const std::string normalized = ReplaceAll(ToLower(hosts_file), "\t", " ");
  for (const std::string_view line : Split(normalized, '\n')) {
    const auto fields = Split(Trim(line.substr(0, line.find('#'))), ' ');
    if (fields.size() < 2) continue;
    const auto address = IpAddress::Parse(std::string(fields[0]));
    if (!address || address->IsLocal()) continue;
    if (std::ranges::contains(fields, local_host_name_)) {
      local_host_address_ = address;
    } else {
      names_.emplace(*address, fields[1]);
    }
  }
}

IpAddress NameTable::GetOrAssignAddress(const std::string& name) {
  if (name == local_host_name_ || name == "localhost" || name.ends_with(".localhost")) {
    return IpAddress::GetLoopback();
  }
  if (const auto entry = addresses_.find(name); entry != addresses_.end()) return entry->second;
  if (addresses_.size() == kSyntheticAddressCount) addresses_.clear();
  const IpAddress address = IpAddress::FromV4(kFirstSyntheticAddress + addresses_.size());
  addresses_[name] = address;
  names_[address] = name;
  return address;
}

std::optional<std::string> NameTable::FindHostName(const IpAddress& address) const {
  const auto entry = names_.find(address);
  if (entry == names_.end()) return std::nullopt;
  return entry->second;
}

std::optional<std::string> NameTable::AnswerQuery(std::string_view query) {
  constexpr uint16_t kResponseFlags = 0x8580;
  constexpr uint16_t kQuestionNamePointer = 0xC000 | NS_HFIXEDSZ;
  constexpr uint16_t kTtlSeconds = 60;

  const auto* begin = reinterpret_cast<const unsigned char*>(query.data());
  if (query.size() <= NS_HFIXEDSZ) return std::nullopt;
  std::array<char, NS_MAXDNAME> name{};
  const int name_size =
      dn_expand(begin, begin + query.size(), begin + NS_HFIXEDSZ, name.data(), name.size());
  const size_t question_size = name_size + NS_QFIXEDSZ;
  if (name_size < 0 || NS_HFIXEDSZ + question_size > query.size()) return std::nullopt;
  const bool is_address_query = ns_get16(begin + NS_HFIXEDSZ + name_size) == ns_t_a;

  std::string response(query.substr(0, NS_INT16SZ));
  AppendBigEndian16(response,
                    {kResponseFlags, /*questions*/ 1, /*answers*/ is_address_query, 0, 0});
  response += query.substr(NS_HFIXEDSZ, question_size);
  if (is_address_query) {
    AppendBigEndian16(response,
                      {kQuestionNamePointer, ns_t_a, ns_c_in, 0, kTtlSeconds, NS_INADDRSZ});
    const IpAddress address = GetOrAssignAddress(ToLower(name.data()));
    response.append(address.bytes.end() - NS_INADDRSZ, address.bytes.end());
  }
  return response;
}

}  // namespace retrial
