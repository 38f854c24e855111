// Two threads serve from one policy while it learns. This file includes no Eigen.
//
//   serve policy.ivb
#include <atomic>
#include <fstream>
#include <iostream>
#include <iterator>
#include <ivbandit/serving/service.hpp>
#include <thread>

int main(int count, char** arguments) {
  constexpr int kVisits = 150;
  if (count != 2) return 2;
  std::ifstream file(arguments[1], std::ios::binary);
  ivbandit::Service service(std::string(std::istreambuf_iterator<char>(file), {}));

  std::atomic<int> clicks = 0;
  const auto serve = [&](const std::string& country, std::size_t liked) {
    ivbandit::Request request;
    request.record = {{"country", country}};
    request.items = {{"hat"}, {"cap"}};
    for (int visit = 0; visit < kVisits; ++visit) {
      const std::string id = country + std::to_string(visit);
      const bool clicked = service.choose(id, request).arm == liked;
      service.observe(id, clicked ? 1 : 0);
      clicks += clicked ? 1 : 0;
      service.learn();  // The service would soon do this by itself, but these visits take no time.
    }
  };
  std::thread other(serve, "SE", 0);
  serve("ES", 1);
  other.join();
  std::cout << clicks << " clicks in " << service.learn() << " visits\n";
}
