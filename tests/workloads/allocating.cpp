// Builds and drops indexes of short documents, which is mostly allocation. It prints its own time.
#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Document {
    std::vector<std::string> words;
};

static std::unique_ptr<Document> make_document(unsigned *seed)
{
    auto document = std::make_unique<Document>();
    for (int i = 0; i < 20; i++) {
        *seed = *seed * 1103515245 + 12345;
        document->words.push_back("a word that needs the heap " + std::to_string(*seed >> 22));
    }
    return document;
}

static size_t index_documents(unsigned *seed)
{
    std::vector<std::unique_ptr<Document>> documents;
    std::map<std::string, std::vector<const Document *>> index;
    for (int i = 0; i < 100; i++) {
        documents.push_back(make_document(seed));
        for (const std::string &word : documents.back()->words)
            index[word].push_back(documents.back().get());
    }
    return index.size();
}

int main()
{
    auto began = std::chrono::steady_clock::now();
    unsigned seed = 1;
    size_t words = 0;
    for (int round = 0; round < 1000; round++)
        words += index_documents(&seed);
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::printf("seconds %.6f\n", took.count());
    return words == 0;
}
