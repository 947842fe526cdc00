sumscope_library(base LINK Boost::headers fmt::fmt Iconv::Iconv)
sumscope_sources(sumscope_base FULL *.cpp)
