# expect: healthy
# needs: g++
# burns: yes
# One long C++ template compile.
. "$(dirname "$0")/../prelude.sh"
cat > t.cpp <<'E'
#include <map>
#include <regex>
#include <variant>
template<int N> struct T{int v; bool operator<(const T&o)const{return v<o.v;}};
template<int N> int f(int x){ std::map<T<N>,std::vector<T<N>>> m; m[{x}].push_back({x}); auto&v=m.begin()->second; std::stable_sort(v.begin(),v.end()); std::sort(v.begin(),v.end()); return v[0].v+m.size(); }
template<int...I> int g(int x,std::integer_sequence<int,I...>){ return (f<I>(x)+...); }
int main(int n,char**){ return g(n,std::make_integer_sequence<int,450>()); }
E
touch "$ZOO_READY"; while [ $SECONDS -lt "$ZOO_WORK" ]; do g++ -std=c++17 -O3 -c t.cpp || exit; done
