# Traefik's dynamic configuration for the grey day. Its own cookie keeps a session. Drains and weights come with a new
# file. A server with a weight of 0 would lose its sessions, so to drain one, only new sessions' service leaves it out.
http:
  routers:
    sessions: { rule: "HeaderRegexp(`Cookie`, `route=`)", service: all, middlewares: [ retry ] }
    rooms: { rule: "Path(`/rooms`)", priority: 100, service: rooms, middlewares: [ retry ] }
    newcomers: { rule: "PathPrefix(`/`)", service: open, middlewares: [ retry ] }
  middlewares:
    # A retry stays on the session's server until a check has marked that down.
    retry:
      retry: { attempts: 20, initialInterval: 100ms, status: [ "500-599" ] }
  services:
    all:
      loadBalancer:
        servers: $all
        sticky: &sticky { cookie: { name: route } }
        healthCheck: &check { path: /health, interval: 500ms, timeout: 6500ms }
        serversTransport: app
    open:
      loadBalancer:
        servers: $open
        sticky: *sticky
        healthCheck: *check
        serversTransport: app
    # With no cookie, a hash of the client's address decides.
    rooms:
      loadBalancer:
        servers: $open
        strategy: hrw
        healthCheck: *check
        serversTransport: app
  serversTransports:
    app:
      # The checks have these timeouts too, so the second must outlast a pause.
      forwardingTimeouts: { dialTimeout: 1s, responseHeaderTimeout: 7s }
