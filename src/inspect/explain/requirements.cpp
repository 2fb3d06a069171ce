// The oldest PTX version, driver and GPU that a module could be written for, and what holds each of them up.
#include <map>

#include "inspect/explain/parts.h"
#include "support/text.h"

namespace warpsmith::inspect {
namespace {

using ptx::Level;

constexpr size_t kMostFeatures = 12;

struct Release {
  uint8_t version;
  std::string_view cuda;
  int driver;
};

// The first release that takes each version, from the release history in the PTX manual.
constexpr Release kReleases[] = {
    {23, "4.0", 270},  {30, "4.1", 285},  {31, "5.0", 302},  {32, "5.5", 319},  {40, "6.0", 331},  {41, "6.5", 340},
    {42, "7.0", 346},  {43, "7.5", 352},  {50, "8.0", 361},  {60, "9.0", 384},  {61, "9.1", 387},  {62, "9.2", 396},
    {63, "10.0", 400}, {64, "10.1", 418}, {65, "10.2", 440}, {70, "11.0", 445}, {71, "11.1", 455}, {72, "11.2", 460},
    {73, "11.3", 465}, {74, "11.4", 470}, {75, "11.5", 495}, {76, "11.6", 510}, {77, "11.7", 515}, {78, "11.8", 520},
    {80, "12.0", 525}, {81, "12.1", 530}, {82, "12.2", 535}, {83, "12.3", 545}, {84, "12.4", 550}, {85, "12.5", 555},
    {86, "12.7", 565}, {87, "12.8", 570}, {88, "12.9", 575}, {90, "13.0", 580}, {91, "13.1", 590}, {92, "13.2", 595},
    {93, "13.3", 610}, {94, "13.4", 615}, {95, "13.5", 620}};
static_assert(std::end(kReleases)[-1].version == ptx::kNewestVersion);

constexpr std::pair<uint8_t, std::string_view> kGenerations[] = {
    {13, "Tesla"}, {21, "Fermi"},  {37, "Kepler"}, {53, "Maxwell"}, {62, "Pascal"},
    {72, "Volta"}, {75, "Turing"}, {88, "Ampere"}, {89, "Ada"},     {90, "Hopper"}};

std::string version_text(uint32_t version) {
  const Release& release = *std::ranges::lower_bound(kReleases, version, {}, &Release::version);
  return fmt::format("PTX {}.{} (CUDA {}, driver {})", version / 10, version % 10, release.cuda, release.driver);
}

std::string gpu_text(Level level) {
  const uint8_t sm = level.sm;
  const auto* generation = std::ranges::find_if(kGenerations, [sm](const auto& each) { return sm <= each.first; });
  if (level.specific) return fmt::format("sm_{}a ({}, and no later GPU)", sm, generation->second);
  return fmt::format("sm_{} ({}) or later", sm, generation->second);
}

// The header's own demands are what we are working out.
bool is_header(const ptx::Need& need) {
  return need.feature.starts_with("sm_") || need.feature.starts_with("compute_");
}

std::string lines_text(std::span<const uint32_t> lines) {
  constexpr size_t kMostLines = 8;
  std::string text = lines.size() == 1 ? "line" : "lines";
  for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i)
    text += fmt::format("{} {}", i == 0 ? "" : ",", lines[i]);
  return lines.size() > kMostLines ? fmt::format("{} and {} more", text, lines.size() - kMostLines) : text;
}

struct Feature {
  Level level;
  std::vector<uint32_t> lines;
};

std::map<std::string_view, Feature> features_of(const ptx::Module& module, std::span<const ptx::Need> needs) {
  std::map<std::string_view, Feature> features;
  for (const ptx::Need& need : needs) {
    if (is_header(need)) continue;
    features[need.feature].level |= need.level;
    features[need.feature].lines.push_back(need.location.line);
  }
  std::vector<Feature*> by_spelling;
  for (const ptx::Spelling& spelling : module.spellings) {
    by_spelling.push_back(&features[spelling.text]);
    by_spelling.back()->lines.clear();
  }
  for (const ptx::Instruction& each : module.storage.instructions)
    by_spelling[each.spelling]->lines.push_back(each.line);
  std::erase_if(features, [](const auto& entry) { return entry.second.lines.empty(); });
  return features;
}

}  // namespace

Section describe_requirements(const ptx::Module& module, std::span<const ptx::Need> needs) {
  const std::map<std::string_view, Feature> features = features_of(module, needs);
  Level least{kReleases[0].version, 10};
  for (const auto& [name, feature] : features) least |= feature.level;
  const uint8_t version = std::max<uint8_t>(least.version, ptx::first_version_for(least.sm, least.specific));
  Section section{"What the module needs"};
  section.notes.push_back({"Declares",
                           fmt::format("{} and {}", version_text(module.version), gpu_text(module.target.level())),
                           module.target.location.line});
  section.notes.push_back({"Needs", fmt::format("{} and {}", version_text(version), gpu_text(least))});
  const auto list = [&](std::string_view label, size_t most, auto chosen) {
    for (const auto& [name, feature] : features) {
      if (!chosen(feature.level) || most == 0) continue;
      section.notes.push_back(
          {std::string(label), fmt::format("{}, on {}", name, lines_text(feature.lines)), feature.lines[0]});
      --most;
    }
  };
  if (least.specific) {
    list("Hopper only", features.size(), [](Level level) { return level.specific; });
  } else if (least.sm > 10) {
    list(fmt::format("sm_{} for", least.sm), kMostFeatures, [&](Level level) { return level.sm == least.sm; });
  }
  list(fmt::format("PTX {}.{} for", version / 10, version % 10), kMostFeatures,
       [&](Level level) { return level.version == version && !level.covers_target(least); });
  return section;
}

}  // namespace warpsmith::inspect
