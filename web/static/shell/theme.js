// Light or dark: the system's choice, until the user picks the other.
import { recall, remember } from "../net/storage.js";
import { iconButton } from "../ui/controls.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (prefersDark.matches ? "dark" : "light");
const { dataset } = document.documentElement;

export function followTheme() {
  const apply = () => {
    dataset.theme = recall("theme") || systemTheme();
  };
  prefersDark.addEventListener("change", apply);
  apply();
}

export function themeButton() {
  return iconButton("theme", "Switch between light and dark", () => {
    dataset.theme = dataset.theme === "dark" ? "light" : "dark";
    remember("theme", dataset.theme === systemTheme() ? "" : dataset.theme);
  });
}
