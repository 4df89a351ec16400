// Casts a ray for each pixel at spheres, and shades the nearest.
typedef struct {
    float x, y, z, radius;
} Sphere;

float hit(Sphere sphere, float3 ray) {
    float3 centre = (float3)(sphere.x, sphere.y, sphere.z);
    float along = dot(centre, ray), inside = sphere.radius * sphere.radius - dot(centre, centre) + along * along;
    return inside < 0 ? INFINITY : along - sqrt(inside);
}

__kernel void rays(__global float *out, __global const Sphere *spheres, int count, int n) {
    int x = get_global_id(0), y = get_global_id(1), nearest = -1;
    float3 ray = normalize((float3)((float)x / n - 0.5f, (float)y / n - 0.5f, 1));
    float depth = INFINITY, shade = 0;
    for (int k = 0; k < count; k++) {
        float distance = hit(spheres[k], ray);
        if (distance < depth) {
            depth = distance;
            nearest = k;
        }
    }
    if (nearest >= 0) {
        Sphere sphere = spheres[nearest];
        shade = fmax(0, -normalize(ray * depth - (float3)(sphere.x, sphere.y, sphere.z)).z);
    }
    out[y * n + x] = shade;
}
