// Runs one part. Its files go with the working directory and its servers with this process, so it closes neither.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
await import(`./parts/${process.argv[2]}.js`);
process.stdout.write("", () => process.exit(0));
