// Regions of everyday C and C++, whose length is found by single-stepping them.
#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>

// String functions take a longer way near the end of a page, so the caller's depth must not show.
#define ALIGN_THE_STACK() [[maybe_unused]] alignas(4096) volatile char anchor = 0

static int compare(const void *a, const void *b)
{
    return *static_cast<const int *>(a) - *static_cast<const int *>(b);
}

extern "C" uint64_t ordinary_c(uint64_t seed)
{
    ALIGN_THE_STACK();
    static int numbers[60];
    static char text[8192];
    static std::jmp_buf back;
    for (int &number : numbers)
        number = static_cast<int>((seed = seed * 6364136223846793005U + 1) >> 50);
    std::qsort(numbers, 60, sizeof *numbers, compare);
    std::memset(text, 0, sizeof text);
    std::snprintf(text, sizeof text, "%d %s %.9g", numbers[7], "words", numbers[9] / 7.0);
    // NOLINTBEGIN(cert-err52-cpp): it is what is being tested
    if (setjmp(back) == 0)
        std::longjmp(back, 1);
    // NOLINTEND(cert-err52-cpp)
    return std::strlen(text) + static_cast<uint64_t>(std::strtod(std::strrchr(text, ' '), nullptr));
}

extern "C" uint64_t ordinary_cpp(uint64_t seed)
{
    ALIGN_THE_STACK();
    std::map<std::string, uint64_t> table;
    for (uint64_t i = 0; i < 8; i++)
        table[std::to_string(seed * i % 97)] = i;
    try {
        return table.at("absent");
    } catch (const std::out_of_range &error) {
        return table.size() + std::strlen(error.what());
    }
}
