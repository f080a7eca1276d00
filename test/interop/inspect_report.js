// The body of a function of a report's text. Lays the page out, and describes what a reader sees.
const frame = document.body.appendChild(document.createElement("iframe"));
frame.style = "width: 1280px; height: 900px; border: 0";
frame.srcdoc = argument;
await new Promise(resolve => frame.onload = resolve);
const page = frame.contentDocument;
const all = (selector, within = page) => [...within.querySelectorAll(selector)];
const topOfTables = page.querySelector("#tables").offsetTop;
all("details").forEach(details => details.open = true);

const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const contains = (a, b) =>
    a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom;
const faults = [];
for (const drawing of all(".pipeline svg")) {
    const boxes = all("rect", drawing).map(rect => rect.getBoundingClientRect());
    all(".node", drawing).forEach((node, index) => {
        const name = node.querySelector("title").textContent;
        if (boxes.slice(0, index).some(box => overlap(box, boxes[index])))
            faults.push(`${name} overlaps another box`);
        if (!contains(drawing.getBoundingClientRect(), boxes[index]))
            faults.push(`${name} is cut off`);
        if (!all("text", node).every(text => contains(boxes[index], text.getBoundingClientRect())))
            faults.push(`the label of ${name} does not fit`);
    });
}
for (const link of all("[href]"))
    if (!page.getElementById(link.getAttribute("href").slice(1)))
        faults.push(`${link.getAttribute("href")} leads nowhere`);
if ([page.documentElement, ...all(".wide")].some(box => box.scrollWidth > box.clientWidth))
    faults.push("the page scrolls sideways");

return {
    faults,
    topOfTables,
    elements: [...new Set(all("*").map(element => element.localName))],
    fills: Object.fromEntries(all(".node").map(node => [
        node.querySelector("title").textContent,
        frame.contentWindow.getComputedStyle(node.querySelector("rect")).fill])),
    lateBars: all("#charts .beyond").map(path => path.getBBox().height),
    rows: Object.fromEntries(all("section").map(section => [
        section.id,
        all("tbody tr", section).map(row => [...row.cells].map(cell => cell.innerText))])),
};
