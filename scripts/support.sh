# What the scripts share. They source it from the root of the project.

shopt -s inherit_errexit

# The commit to compare with: BASE, or else the last release.
base_commit() {
    git rev-parse --verify "${BASE:-$(<scripts/released-commit)}^{commit}"
}

# Prints a folder that holds the files of the commit $1.
unpacked() {
    local folder=$PWD/target/commits/$1
    if [[ ! -d $folder ]]; then
        mkdir -p "$folder.part"
        git archive "$1" | tar -xC "$folder.part"
        mv "$folder.part" "$folder"
    fi
    echo "$folder"
}

# Makes target/programs/$1 a user's crate that depends on the copy of ours in the folder $2, at the
# versions of Cargo.lock. Standard input is the rest of its manifest.
user_crate() {
    local folder=target/programs/$1
    mkdir -p "$folder"
    cp Cargo.lock "$folder"
    cat >"$folder/Cargo.toml" <<TOML
[workspace]

[package]
name = "user"
edition = "2024"

[dependencies]
futures = "*"
futures-inflight.path = "$2"
tokio = { version = "*", features = ["macros", "rt-multi-thread", "time"] }
TOML
    cat >>"$folder/Cargo.toml"
}

# Builds the user's crate $1 into target/programs/release. All of them share their dependencies.
build_user_crate() {
    cargo build --quiet --release --target-dir target/programs \
        --manifest-path "target/programs/$1/Cargo.toml" "${@:2}"
}

# Prints a folder that holds conda-forge's Rust $1 for this machine, and the packages $2... of that
# version. It goes without conda's C compiler, which is most of the download, and links with `cc`.
conda_rust() {
    local folder=$PWD/target/rust-$1 packages=(rust "rust-std-$(rustc --print host-tuple)" "${@:2}")
    if [[ ! -e $folder/installed ]]; then
        rm -rf "$folder"
        micromamba create --yes --no-deps --prefix "$folder" --override-channels \
            --channel conda-forge "${packages[@]/%/=$1}" >&2 || {
            echo "error: could not install Rust $1 from conda-forge, which takes micromamba" >&2
            exit 1
        }
        touch "$folder/installed"
    fi
    echo "$folder"
}
