// A colour is a user's text. Set as one property, it cannot be read as further styles.
for (const swatch of document.querySelectorAll("[data-colour]")) {
  swatch.style.backgroundColor = swatch.dataset.colour;
}
