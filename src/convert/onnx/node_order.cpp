#include "convert/onnx/node_order.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet::onnx {

void sort_nodes(std::vector<Node>& nodes) {
    std::map<Value, size_t> makers;
    for (size_t i = 0; i < nodes.size(); ++i) {
        for (const Value& output : nodes[i].outputs) {
            makers.emplace(output, i);
        }
    }
    makers.erase("");  // which stands for a tensor that is left out

    std::vector<std::vector<size_t>> readers(nodes.size());
    std::vector<Index> awaited(nodes.size());  // the inputs that are yet to be made
    std::set<size_t> ready;
    for (size_t i = 0; i < nodes.size(); ++i) {
        for (const Value& input : nodes[i].inputs) {
            if (const auto maker = makers.find(input); maker != makers.end()) {
                readers[maker->second].push_back(i);
                ++awaited[i];
            }
        }
        if (awaited[i] == 0) {
            ready.insert(i);
        }
    }

    std::vector<Node> sorted;
    while (!ready.empty()) {
        const size_t next = ready.extract(ready.begin()).value();
        sorted.push_back(std::move(nodes[next]));
        for (const size_t reader : readers[next]) {
            if (--awaited[reader] == 0) {
                ready.insert(reader);
            }
        }
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
        if (awaited[i] > 0) {
            fail("its nodes form a loop, so the node {} ({}) could never run",
                 excerpt(nodes[i].name), excerpt(nodes[i].op));
        }
    }
    nodes = std::move(sorted);
}

}  // namespace dusknet::onnx
