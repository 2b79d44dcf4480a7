// Work that depends on random seeds, the clock, the number of CPUs and the order of addresses.
#include <chrono>
#include <iostream>
#include <memory>
#include <random>
#include <set>
#include <stdexcept>
#include <thread>
#include <unordered_set>

int main()
{
    std::random_device device;
    std::mt19937_64 random(
        device() ^
        static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count()));
    std::set<std::unique_ptr<std::string>> texts;
    std::unordered_set<const void *> places;
    for (unsigned left = 1000 * std::thread::hardware_concurrency(); left; left--)
        places.insert(
            texts.insert(std::make_unique<std::string>(random() % 9000, 'x')).first->get());
    try {
        throw std::runtime_error(std::to_string(places.size() + (*texts.begin())->size()));
    } catch (const std::exception &error) {
        std::cout << error.what() << ' ' << random() << '\n';
    }
}
