# Installs the programs that the tests run, each only if it is missing. Sourced by .ci/run.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/gateway-lb-ring

install_tools() {
  export PATH=$PATH:/usr/sbin:$tools/registries/bin

  local debian=()
  have redis-server || debian+=(redis-server)
  have python3 || debian+=(python3)
  have openssl || debian+=(openssl)
  have curl || debian+=(curl)
  have node || debian+=(nodejs)
  have npm || debian+=(npm)
  have nginx || debian+=(nginx)
  have chromium || debian+=(chromium)
  have chromedriver || debian+=(chromium-driver)
  have promtool || debian+=(prometheus)
  [[ -d /usr/share/fonts/truetype/dejavu ]] || debian+=(fonts-dejavu-core)
  ((${#debian[@]} == 0)) || from_debian "${debian[@]}"

  if ! have consul || ! have etcd || ! have kube-apiserver; then
    from_conda_forge registries consul=1.7 etcd=3.4 kubernetes-server=1.34
  fi

  install_node
  install_signalr

  if ! JAVA25_HOME=$(find_java_25); then
    from_conda_forge java25 openjdk=25
    JAVA25_HOME=$(find_java_25)
  fi
  export JAVA25_HOME
}

install_node() {
  local wanted=dev/integration/backends/src/test/node directory=$tools/node
  cmp -s "$wanted/package-lock.json" "$directory/installed" && return
  rm -rf "$directory"
  mkdir -p "$directory"
  cp "$wanted"/package{,-lock}.json "$directory"
  (cd "$directory" && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json installed)
}

install_signalr() {
  local source=dev/integration/backends/src/test/dotnet/Hub.cs dotnet=$tools/dotnet/lib/dotnet/dotnet
  cmp -s "$source" "$tools/signalr/installed" && return
  [[ -x $dotnet ]] || from_conda_forge dotnet dotnet-sdk=10 dotnet-aspnetcore=10
  DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false \
    DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
    "$dotnet" build "$source" --disable-build-servers --output "$tools/signalr"
  cp "$source" "$tools/signalr/installed"
}

have() { command -v "$1" >/dev/null; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

from_debian() (
  # Debian starts a server as it installs it, unless this policy forbids that. The tests start their own.
  policy=/usr/sbin/policy-rc.d
  if [[ ! -e $policy ]]; then
    trap 'as_root rm -f "$policy"' EXIT
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod +x "$policy"
  fi
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
)

from_conda_forge() {
  local directory=$tools/$1
  shift
  have micromamba || { echo "micromamba is needed to install: $*" >&2; return 1; }
  rm -rf "$directory" # An interrupted install leaves a directory that micromamba refuses.
  micromamba create --yes --quiet --prefix "$directory" --override-channels --channel conda-forge "$@"
}

find_java_25() {
  local home
  for home in "${JAVA25_HOME:-}" /usr/lib/jvm/* "$tools/java25/lib/jvm"; do
    if grep -qs '^JAVA_VERSION="25[."]' "$home/release"; then
      echo "$home"
      return
    fi
  done
  return 1
}
