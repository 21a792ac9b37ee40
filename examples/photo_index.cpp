// A program worth profiling, which `./dev run` records. It indexes an imaginary photo library on a
// few threads: it renders each photo, makes a thumbnail, hashes it and reads its caption, and then
// looks for duplicates. It has two ordinary mistakes for the flamegraph to show.
#include <algorithm>
#include <atomic>
#include <bitset>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <map>
#include <numeric>
#include <pthread.h>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

#define STAGE __attribute__((noinline))

namespace photos
{

struct Image {
    int size;
    std::vector<float> pixels;

    explicit Image(int side) : size(side), pixels(static_cast<size_t>(side) * side)
    {
    }
    float &at(int x, int y)
    {
        return pixels[std::clamp(y, 0, size - 1) * size + std::clamp(x, 0, size - 1)];
    }
};

struct Entry {
    uint64_t hash = 0;
    std::vector<std::string> tags;
};

STAGE Image render(unsigned seed)
{
    Image image(128);
    const std::complex<float> shape = std::polar(0.7885F, static_cast<float>(seed % 500) / 80);
    for (int y = 0; y < image.size; y++) {
        for (int x = 0; x < image.size; x++) {
            std::complex<float> z(static_cast<float>(x - 64) / 40, static_cast<float>(y - 64) / 40);
            int steps = 0;
            for (; steps < 24 && std::norm(z) < 4; steps++)
                z = z * z + shape;
            image.at(x, y) = static_cast<float>(steps) / 24;
        }
    }
    return image;
}

// The first mistake: each weight is computed again for every pixel.
STAGE float gaussian_weight(int dx, int dy)
{
    return std::exp(-static_cast<float>(dx * dx + dy * dy) / 4.5F);
}

STAGE Image blur(Image &source)
{
    Image blurred(source.size);
    for (int y = 0; y < source.size; y++)
        for (int x = 0; x < source.size; x++)
            for (int tap = 0; tap < 9; tap++)
                blurred.at(x, y) += source.at(x + tap % 3 - 1, y + tap / 3 - 1) *
                                    gaussian_weight(tap % 3 - 1, tap / 3 - 1);
    return blurred;
}

STAGE Image make_thumbnail(Image &source, int side)
{
    Image blurred = blur(source), half(source.size / 2);
    for (int y = 0; y < half.size; y++)
        for (int x = 0; x < half.size; x++)
            half.at(x, y) = blurred.at(2 * x, 2 * y);
    return half.size > side ? make_thumbnail(half, side) : half;
}

STAGE uint64_t perceptual_hash(Image &thumbnail)
{
    std::vector<double> waves(64);
    for (int wave = 0; wave < 64; wave++) {
        const int across = wave % 8, down = wave / 8;
        for (int y = 0; y < thumbnail.size; y++)
            for (int x = 0; x < thumbnail.size; x++)
                waves[wave] += thumbnail.at(x, y) * std::cos((x + 0.5) * across * M_PI / 16) *
                               std::cos((y + 0.5) * down * M_PI / 16);
    }
    std::vector<double> sorted = waves;
    std::sort(sorted.begin(), sorted.end());
    return std::accumulate(
        waves.begin(), waves.end(), uint64_t{ 0 },
        [&](uint64_t hash, double wave) { return hash << 1 | (wave > sorted[32]); });
}

STAGE std::string write_caption(unsigned seed)
{
    std::mt19937 random(seed);
    std::ostringstream caption;
    for (int word = 0; word < 30; word++)
        caption << (random() % 3 ? "seen at " : "#place") << random() % 2000 << ' ';
    return caption.str();
}

// The second mistake: the pattern is compiled again for every word.
STAGE bool is_tag(const std::string &word)
{
    return word[0] == '#' && std::regex_match(word, std::regex("#[a-z]+[0-9]{1,4}"));
}

STAGE std::vector<std::string> read_tags(const std::string &caption)
{
    std::istringstream words(caption);
    std::vector<std::string> tags;
    for (std::string word; words >> word;)
        if (is_tag(word))
            tags.push_back(word);
    return tags;
}

STAGE Entry index_photo(unsigned seed)
{
    Image photo = render(seed), thumbnail = make_thumbnail(photo, 16);
    return { perceptual_hash(thumbnail), read_tags(write_caption(seed)) };
}

STAGE size_t count_duplicates(const std::vector<Entry> &entries)
{
    std::map<std::string, std::vector<uint64_t>> by_tag;
    for (const Entry &entry : entries)
        for (const std::string &tag : entry.tags)
            by_tag[tag].push_back(entry.hash);
    size_t pairs = 0;
    for (const Entry &entry : entries)
        for (const std::string &tag : entry.tags)
            for (int distance = 0; distance < 24; distance++)
                pairs += std::count_if(by_tag[tag].begin(), by_tag[tag].end(), [&](uint64_t other) {
                    return static_cast<int>(std::bitset<64>(entry.hash ^ other).count()) ==
                           distance;
                });
    return pairs;
}

struct Library {
    std::vector<Entry> entries;
    std::atomic<unsigned> next{ 0 };
};

void *run_indexer(void *shared)
{
    Library &library = *static_cast<Library *>(shared);
    pthread_setname_np(pthread_self(), "indexer");
    for (unsigned photo; (photo = library.next++) < library.entries.size();)
        library.entries[photo] = index_photo(photo);
    return nullptr;
}

} // namespace photos

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
    photos::Library library{ std::vector<photos::Entry>(argc > 1 ? std::stoul(argv[1]) : 1500) };
    pthread_t workers[3];
    for (pthread_t &worker : workers)
        if (pthread_create(&worker, nullptr, photos::run_indexer, &library) != 0)
            return 1;
    for (pthread_t worker : workers)
        pthread_join(worker, nullptr);
    std::printf("indexed %zu photos; %zu pairs look alike\n", library.entries.size(),
                photos::count_duplicates(library.entries));
}
