# Publishes the image of each release among this repository's packages.
name: image

on:
  release:
    types: [published]

permissions: {}

concurrency:
  group: image-${{ github.ref }}

jobs:
  image:
    name: Build and push
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write # the image
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build, try and push
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TAG: ${{ github.event.release.tag_name }}
          TOKEN: ${{ github.token }}
        run: |
          : "${REGISTRY:?set the repository variable IMAGE_REGISTRY to the container registry host of your GitHub}"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$TAG"
          docker build --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm --network none --user "$(id -u)" --env HOME=/tmp \
            --volume "$PWD:/checkout:ro" --workdir /checkout "$image" check softmax_f32
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image"
