// Preloaded into Node.js while a job is recorded. Most of its HTTP clients ignore HTTPS_PROXY, so
// their TLS connections are redirected to the proxy, which selects the upstream host by SNI.
const net = require('node:net');
const tls = require('node:tls');

const proxy = new URL(process.env.RETRIAL_PROXY_URL);
const originalConnect = tls.connect;

tls.connect = (options, ...rest) => {
  // fetch() in Node.js 18 sets no ALPN protocol, but always passes the keys `session` and `socket`.
  const isLegacyFetch = typeof options === 'object' && 'session' in options && 'socket' in options;
  const isHttp =
    isLegacyFetch || options?._agentKey || options?.ALPNProtocols?.includes('http/1.1');
  const isLocal = ['localhost', '127.0.0.1', '::1'].includes(options?.host ?? 'localhost');
  if (!isHttp || isLocal || options.socket) return originalConnect(options, ...rest);

  const servername = options.servername || (net.isIP(options.host) ? undefined : options.host);
  const proxyOptions = { ...options, servername, host: proxy.hostname, port: +proxy.port };
  return originalConnect(proxyOptions, ...rest);
};
