#include <gmock/gmock.h>
#include <pthread.h>

#include <atomic>

#include "support/error.h"
#include "support/file.h"
#include "support/names.h"
#include "support/parallel.h"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr std::string_view kSymbols[] = {
    "_Z5scalePf", "_ZN2ns5scaleIfEEvPT_", "_ZN2ns5scaleIiEEvPT_",        "_ZN12_GLOBAL__N_14hideEP5scale",
    "plain",      "_ZN1a1b4deepEv",       "__nv_static_4__abc__Z5localv"};

TEST(Names, AreDemangled) {
  EXPECT_EQ(demangled(kSymbols[1]), "ns::scale<float>(float*)");
  EXPECT_EQ(demangled("plain"), "plain");
  EXPECT_EQ(demangled("_Z"), "_Z");
  EXPECT_EQ(demangled("_Z99x"), "_Z99x");
  EXPECT_EQ(unqualified_name(kSymbols[3]), "hide");
  const std::string huge = "_ZN2ns3bigI" + std::string(3000, 'i') + "EEvv";
  EXPECT_THAT(demangled(huge), testing::StartsWith("ns::big<"));
  EXPECT_THAT(kernels_named(std::array{std::string_view(huge)}, "big"), ElementsAre(0));
}

TEST(Names, FindKernelsAsCxxSpellsThem) {
  const std::pair<std::string_view, std::vector<size_t>> cases[] = {
      {"scale", {0}},       {"ns::scale", {1, 2}}, {"scale<int>", {2}}, {"void ns::scale<float>(float *)", {1}},
      {"scale(int*)", {2}}, {"hide", {3}},         {"plain", {4}},      {"b::deep", {5}},
      {"local", {6}},       {"_Z5scalePf", {0}}};
  for (const auto& [name, found] : cases) EXPECT_EQ(kernels_named(kSymbols, name), found) << name;
  for (size_t i = 0; i < std::size(kSymbols); ++i) EXPECT_EQ(find_kernel(kSymbols, demangled(kSymbols[i]), ""), i);
  for (const char* miss : {"ns", "cale", "s::scale", "scale<in", ""})
    EXPECT_THAT(kernels_named(kSymbols, miss), IsEmpty());
}

TEST(Names, ErrorsListTheCandidates) {
  EXPECT_THAT([] { find_kernels(kSymbols, "dee"); }, ThrowsMessage<Error>(HasSubstr("are:\n  a::b::deep()\n")));
  EXPECT_THAT([] { find_kernel(kSymbols, "ns::scale", "so"); },
              ThrowsMessage<Error>(HasSubstr("these so:\n  ns::scale<float>(float*)\n  ns::scale<int>(int*)")));
}

TEST(Files, ExtensionsHaveNoCase) {
  EXPECT_TRUE(has_extension("dir/K.Ptx", ".ptx"));
  EXPECT_FALSE(has_extension("ptx", ".ptx"));
}

TEST(Parallel, TheLowestJobsErrorWins) {
  const auto job = [](size_t i) {
    if (i % 10 == 7) fail("job {}.", i);
  };
  for (const size_t threads : {1, 2, 8}) {
    EXPECT_THAT([&] { parallel_for(100, threads, job); }, ThrowsMessage<Error>(HasSubstr("job 7.")));
  }
}

TEST(Parallel, AJobThatRanOutOfMemoryRunsAgainAlone) {
  std::array<std::atomic<int>, 20> calls{};
  parallel_for(calls.size(), 4, [&](size_t i) {
    if (++calls[i] == 1 && i < 4) throw std::bad_alloc();
  });
  for (size_t i = 0; i < calls.size(); ++i) EXPECT_EQ(calls[i], i < 4 ? 2 : 1);
}

TEST(Parallel, ThreadsThatCannotStartAreNoError) {
  const auto without_threads = [] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, size_t{1} << 60);
    pthread_setattr_default_np(&impossible);
    std::atomic<int> threads = 0, jobs = 0;
    run_on_threads(64, [&] { ++threads; });
    parallel_for(40, 64, [&](size_t) { ++jobs; });
    std::_Exit(threads + jobs);
  };
  EXPECT_EXIT(without_threads(), testing::ExitedWithCode(41), "");
}

}  // namespace
}  // namespace warpsmith
