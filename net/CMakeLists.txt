retrial_library(net retrial_base Boost::url OpenSSL::SSL Threads::Threads)
# The allocator's own thread cache is faster than Asio's two-slot cache of coroutine frames.
target_compile_definitions(retrial_net PUBLIC BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING)
